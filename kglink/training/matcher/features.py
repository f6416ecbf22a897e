"""The token features of pairs, for the epochs in which the encoder stands still."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kglink.rankers.matcher import stages
from kglink.rankers.matcher.network import Pair
from kglink.rankers.matcher.reader import Reader
from kglink.training.job import Job

_PAIRS_A_RUN = 512


class Features:
    """Each pair's are computed once, until `forget` says that the encoder has changed."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._texts: dict[str, np.ndarray] = {}
        self._features: dict[Pair, dict[str, np.ndarray]] = {}

    def forget(self) -> None:
        self._reader, self._texts, self._features = replace(self._reader), {}, {}

    def prepare(self, job: Job, pairs: Sequence[Pair]) -> None:
        new = sorted(set(pairs) - self._features.keys())
        starts = range(0, len(new), _PAIRS_A_RUN)
        for first in job.progress(starts, "Encoding the candidates") if new else ():
            run = new[first : first + _PAIRS_A_RUN]
            self._texts |= self._reader.vectors(p.text for p in run if p.text not in self._texts)
            graph = self._reader.cached_vectors(text for pair in run for text in pair.texts[1:])
            features = stages.token_features(self._texts | graph, run)
            for i, pair in enumerate(run):
                self._features[pair] = {grain: rows[i] for grain, rows in features.items()}

    def __call__(self, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
        rows = [self._features[pair] for pair in pairs]
        return {grain: np.stack([row[grain] for row in rows]) for grain in rows[0]}
