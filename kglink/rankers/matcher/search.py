"""The paper's candidate search, and the texts that stand for the candidates that survive."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kglink.batch import Batch, Scores
from kglink.candidates.retrievers import NameSearch, Retriever, adjusted
from kglink.document import Document
from kglink.rankers.matcher.network import Pair
from kglink.rankers.parts import Preranker
from kglink.rankers.prior import weighted_priors
from sampling.neighbours import sample_triples
from sampling.verbalise import verbalise

_INEXACT = 0.01  # how much less a candidate promises for a misspelling, or for another span
_CONNECTED = 100  # and how much more for a triple that joins it to another mention's candidate
_FEWEST, _BY_WORDS = 2, 3
_PLAUSIBLE, _POSSIBLE = 0.1, 0.02
_CHARACTERS_A_WORD = 12  # bounds a text in a script without spaces
_CONTEXT_WORDS = 64


@dataclass(frozen=True)
class Search:
    """Everything up to the pairs of texts that the network compares."""

    search_limit: int
    always_fuzzy: bool
    survivors: int
    triples: int
    words: int
    joint: bool  # whether a mention's widenings and narrowings are mentions in their own right

    @property
    def retrievers(self) -> list[Retriever]:
        limit = self.search_limit

        def always(batch: Batch) -> bool:
            return self.always_fuzzy and batch.kg.indexed

        return [
            NameSearch("exact", limit),
            NameSearch("exact", limit, self._fixed, adjusted),
            NameSearch("fuzzy", limit, lambda batch: always(batch) | _unknown(batch)),
            NameSearch("fuzzy", limit, lambda batch: always(batch) & self._fixed(batch), adjusted),
            NameSearch("words", _BY_WORDS, lambda batch: _unknown(batch) & ~self._fixed(batch)),
        ]

    @property
    def preranker(self) -> Preranker:
        """Keeps the most promising: up to `survivors`, and fewer for a doubtful mention."""

        def survivors(batch: Batch) -> np.ndarray:
            room = np.ceil(self.survivors * batch.mentions.probability)
            return room.clip(_FEWEST).clip(None, self.survivors)

        return Preranker(self._worth, survivors)

    def pairs(self, batch: Batch) -> list[Pair]:
        """One for each candidate, with `triples` triples, and at most `words` words a text."""
        own, kg, by_lang = batch.candidates, batch.kg, defaultdict[str | None, list[int]](list)
        for document, rows in zip(batch.documents, batch.by_document, strict=True):
            by_lang[document.lang] += rows
        around, texts = _others(batch, np.ones(len(own), bool)), [*map(_whole, batch.documents)]
        pairs: dict[int, Pair] = {}
        for lang, chosen in by_lang.items():
            iris = own.iri[chosen].tolist()
            samples = sample_triples(
                kg, iris, [around[m] for m in own.mention[chosen]], self.triples
            )
            said = iter(verbalise(kg, [triple for sample in samples for triple in sample], lang))
            for row, entity, sample in zip(chosen, kg.entities(iris), samples, strict=True):
                description = _cut(entity.description(lang), self.words) if entity else ""
                sentences = tuple(_cut(text, self.words) for text in islice(said, len(sample)))
                text = texts[batch.mentions.document[mention := own.mention[row]]]
                pairs[row] = Pair(text, batch.texts[mention], own.name[row], description, sentences)
        return [pairs[row] for row in range(len(own))]

    def _fixed(self, batch: Batch) -> np.ndarray:
        return batch.given | (not self.joint)

    def _worth(self, batch: Batch) -> Scores:
        own, promised = batch.candidates, promises(batch)
        kept = _shared_out(batch, promised, ~self._fixed(batch))
        around, connected = _others(batch, kept), np.zeros(len(own), bool)
        groups = [set(own.iri[rows][kept[rows]]) for rows in batch.by_document]
        for rows, triples in zip(batch.by_document, batch.kg.connections(groups), strict=True):
            neighbours = defaultdict(set)
            for subject, _, target in triples:
                neighbours[subject].add(target)
                neighbours[target].add(subject)
            connected[rows] = [bool(neighbours[own.iri[i]] & around[own.mention[i]]) for i in rows]
        logits = np.log(promised * _CONNECTED**connected)
        for rows in filter(None, batch.by_mention):  # ties go to the first IRI
            logits[rows] -= 1e-8 * own.iri[rows].argsort().argsort()
        return Scores(np.where(kept, logits, -np.inf))


def promises(batch: Batch) -> np.ndarray:
    """A cheap guess at each candidate's worth: its prominence, and how directly it was found."""
    own = batch.candidates
    doubts = (own.retriever != "exact") * 1 + (own.query != batch.texts[own.mention])
    return weighted_priors(own) * _INEXACT**doubts


def _unknown(batch: Batch) -> np.ndarray:
    return (batch.mentions.probability > _PLAUSIBLE) & ~batch.is_named


def _shared_out(batch: Batch, promised: np.ndarray, overlapping: np.ndarray) -> np.ndarray:
    """An entity that overlapping mentions have found is left to the one that names it best."""
    own, mentions = batch.candidates, batch.mentions
    claims = promised * (mentions.probability[own.mention] + _POSSIBLE) ** 0.5
    kept, holders = ~overlapping[own.mention], defaultdict[tuple[int, str], list[int]](list)
    for row in sorted(np.flatnonzero(~kept).tolist(), key=lambda row: -claims[row]):
        earlier = holders[mentions.document[mention := own.mention[row]], own.iri[row]]
        if not mentions.overlap(mention, np.array(earlier, int)).any():
            earlier.append(mention)
            kept[row] = True
    return kept


def _others(batch: Batch, kept: np.ndarray) -> list[frozenset[str]]:
    """For each mention, its context: the entities that the rest of its text spells out."""
    own, found = batch.candidates, []
    for mention, document in enumerate(batch.mentions.document):
        rows = np.array(batch.by_document[document], int)
        rows = rows[kept[rows] & batch.is_exact[rows]]
        found.append(frozenset(own.iri[rows[~batch.mentions.overlap(mention, own.mention[rows])]]))
    return found


def _whole(document: Document) -> str:
    context = Document(_cut(document.context, _CONTEXT_WORDS)).readable
    return f"{document.readable} {context}" if context else document.readable


def _cut(text: str, words: int) -> str:
    return " ".join(text[: words * _CHARACTERS_A_WORD].split()[:words])
