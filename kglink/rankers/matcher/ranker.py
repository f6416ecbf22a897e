"""The matcher's parts of the pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kg_loaders.graph import Triple
from kglink.arrays import Weights, sigmoid, under, unit
from kglink.batch import Batch, Scores, runner_up
from kglink.encoders.loading import load_encoder
from kglink.explanation import Evidence, Similarity
from kglink.mentions.tagger import Tagger
from kglink.rankers.folder import Saved, located
from kglink.rankers.matcher import network
from kglink.rankers.matcher.decision import SUPPORT, Cues, decide
from kglink.rankers.matcher.network import Pair
from kglink.rankers.matcher.reader import Reader, directions
from kglink.rankers.matcher.search import Search
from kglink.rankers.parts import Ranker

_DOCUMENTS_A_RUN, _PAIRS_A_RUN = 32, 64
_EXPLAINED = 2  # candidates of a mention: those that `Link.explain` shows
_REASONS = {
    "match": "its name, description and triples match the text better",
    SUPPORT: "a triple joins it to another of the text's mentions",
    **dict.fromkeys(("prominence", "prior share", "most promising"), "it is more prominent"),
}

Vectors = Mapping[str, np.ndarray]


def build(saved: Saved, device: str) -> Ranker:
    settings = saved.settings
    search, names = Search(**settings["search"]), settings["encoders"]
    readers = {
        name: Reader(load_encoder(located(name, saved.folder), device), settings["lower_case"])
        for name in set(names.values())
    }
    head, weights = (under(saved.weights, name, np.float32) for name in ("tagger", "network"))
    tagger = Tagger(readers[names["tagger"]], head, search.joint)
    matcher = Matcher(search, readers[names["network"]], weights, settings["decision"])
    return Ranker(tagger, search.retrievers, matcher, settings["threshold"], search.preranker)


@dataclass(frozen=True)
class Matcher:
    search: Search
    reader: Reader
    weights: Weights  # the network's
    decision: Mapping[str, float]  # the weight of each cue of the sentence-level decision

    def __call__(self, batch: Batch) -> Scores:
        pairs, triples, cues = self.weigh(batch)
        logits, support = decide(self.decision, cues)
        values = {**cues.values, SUPPORT: support}
        shown = {"match score": sigmoid(values["match"])}
        shown |= {name: values[name] for name in self.decision if name != "bias"}

        def explain(row: int, ranking: Sequence[int]) -> Evidence:
            features = {name: float(column[row]) for name, column in shown.items()}
            document = batch.mentions.document[batch.candidates.mention[row]]
            matrices = (
                self._matrices(batch, document, pairs[row]) if row in ranking[:_EXPLAINED] else ()
            )
            reasons = self._reason(values, row, runner_up(row, ranking))
            return Evidence(features, pairs[row].triples, None, tuple(matrices), reasons)

        return Scores(logits, explain, triples=triples)

    def weigh(self, batch: Batch) -> tuple[list[Pair], list[list[Triple]], Cues]:
        """Matches each candidate with its text."""
        pairs, matches = self.search.pairs(batch), np.zeros(len(batch.candidates))
        documents = [(i, rows) for i, rows in enumerate(batch.by_document) if rows]
        for first in range(0, len(documents), _DOCUMENTS_A_RUN):
            run = documents[first : first + _DOCUMENTS_A_RUN]
            texts = (text for _, rows in run for row in rows for text in pairs[row].texts[1:])
            graph = self.reader.cached_vectors(texts)
            for i, rows in run:
                own = pairs[rows.start : rows.stop]
                vectors = graph | {own[0].text: self._text(batch, i, own[0].text)}
                matches[rows] = match(self.weights, own, token_features(vectors, own))
        triples = batch.kg.connections(
            [set(batch.candidates.iri[rows]) for rows in batch.by_document]
        )
        return pairs, triples, Cues.of(batch, matches, triples)

    def _text(self, batch: Batch, document: int, text: str) -> np.ndarray:
        if text == batch.documents[document].readable:  # the tagger may have encoded it already
            return directions(batch.encodings(self.reader)[document])
        return batch.once((self.reader, text), lambda: self.reader.vectors([text])[text])

    def _reason(self, values: Vectors, row: int, rival: int | None) -> dict[str, str]:
        """The cue to which a candidate owes most of its lead."""
        if rival is None:
            return {}
        leads = {
            cue: w * (values[cue][row] - values[cue][rival]) for cue, w in self.decision.items()
        }
        cue = max(leads, key=leads.__getitem__)
        return {cue: _REASONS.get(cue, "the mention names it more directly")} if leads[cue] else {}

    def _matrices(self, batch: Batch, document: int, pair: Pair) -> Iterator[Similarity]:
        """S^w and each S^rk."""
        rows, vectors = self.reader.tokens(pair.text), self.reader.cached_vectors(pair.texts[1:])
        text = unit(self._text(batch, document, pair.text).astype(np.float32))
        titled = [("description", pair.description), *(("triple", t) for t in pair.triples)]
        for title, other in titled:
            if columns := self.reader.tokens(other):
                values = (text @ unit(vectors[other].astype(np.float32)).T).astype(float)
                yield Similarity(title, rows, columns, values.round(3).tolist())


def token_features(vectors: Vectors, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
    """`network.token_features`, for any number of pairs in bounded memory."""
    runs = [network.token_features(vectors, pairs[run]) for run in _runs(len(pairs))]
    return {grain: np.concatenate([run[grain] for run in runs]) for grain in runs[0]}


def match(weights: Weights, pairs: Sequence[Pair], tokens: Vectors) -> np.ndarray:
    """`network.logits`, likewise."""
    return np.concatenate(
        [
            network.logits(weights, pairs[run], {grain: f[run] for grain, f in tokens.items()})
            for run in _runs(len(pairs))
        ]
    )


def _runs(count: int) -> list[slice]:
    return [slice(first, first + _PAIRS_A_RUN) for first in range(0, count, _PAIRS_A_RUN)]
