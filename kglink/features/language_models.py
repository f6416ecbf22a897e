"""xLNN-EL's features from language models. Both are cached on disk, by model and text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kglink.encoders.memo import identity, remembered
from kglink.encoders.pooled import Pooled
from kglink.features.contest import Contest, by_contest

if TYPE_CHECKING:
    from kglink.encoders.seq2seq import Seq2Seq

Sides = Callable[[Contest], tuple[str, Sequence[str]]]

COSINES: dict[str, Sides] = {  # in the paper's order
    "mention_name": lambda contest: (contest.name, contest.labels),
    "text_name": lambda contest: (contest.text, contest.labels),
    "mention_description": lambda contest: (contest.name, contest.descriptions),
    "text_description": lambda contest: (contest.text, contest.descriptions),
}


def cosine(embed: Pooled, sides: Sides, contests: Sequence[Contest]) -> list[np.ndarray]:
    """A term of equation 2."""
    pairs = [(own, text) for own, texts in map(sides, contests) for text in texts]
    left, right = (embed(texts) for texts in zip(*pairs, strict=True))
    return by_contest((left * right).sum(1), contests)


@dataclass
class Likelihood:
    """Equation 3 as a truth value: the text's likelihood per token, over the best candidate's."""

    model: str
    device: str

    def __call__(self, contests: Sequence[Contest]) -> list[np.ndarray]:
        from kglink.encoders.seq2seq import Pair

        pairs = [
            Pair(description, contest.document.readable, "en", contest.document.lang)
            for contest in contests
            for description in contest.descriptions
        ]
        scores = remembered(identity(self.model), pairs, lambda new: self._scorer.score(new))
        means = by_contest(scores[:, 0] / scores[:, 1], contests)
        return [np.exp(own - own.max()) for own in means]

    @cached_property
    def _scorer(self) -> "Seq2Seq":
        from kglink.encoders.seq2seq import Seq2Seq

        return Seq2Seq(self.model, self.device)
