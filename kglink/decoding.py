"""From candidates' logits to links: one softmax with "no link", and one choice among overlaps."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kg_loaders.graph import Entity, KnowledgeGraph
from kglink.arrays import Array, group_maxima, group_ranks, group_sums, join, numbered, take
from kglink.batch import LARGEST_LOGIT, Batch, Scores
from kglink.document import Document, Mention
from kglink.explanation import Evidence
from kglink.results import Candidate, Link, Result
from sampling.verbalise import readable_names

NAME = 0.5  # the probability at which a span that has no link is still a name


class Softmax(NamedTuple):
    """Candidates compete with those of rival mentions, and with "no link", which weighs 1.

    Allies are the candidates of rival mentions that are the same entity: their weights add up.
    Both relations are pairs of rows, and hold between each row and itself.
    """

    mention: np.ndarray  # each candidate's
    mentions: int
    rivals: tuple[np.ndarray, np.ndarray]
    allies: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, batch: Batch, joint: bool = True) -> "Softmax":
        """Unless it is `joint`, no mention has a rival."""
        mention, count = batch.candidates.mention, len(batch.mentions)
        if not joint:
            mentions, rows = np.arange(count), np.arange(len(mention))
            return cls(mention, count, (mentions, mentions), (rows, rows))
        places = np.where(batch.given, -1 - np.arange(count), batch.mentions.document)[mention]
        entities, _ = numbered(zip(places.tolist(), batch.candidates.iri, strict=True))
        i, j = join(entities, entities)
        overlapping = batch.mentions.overlap(mention[i], mention[j])
        return cls(mention, count, batch.rivals, (i[overlapping], j[overlapping]))

    def sums(self, weights: Array) -> tuple[Array, Array]:
        """For each candidate, its weight with its allies', and that with its rivals' too."""
        own = group_sums(weights, self.mention, self.mentions)
        totals = group_sums(take(own, self.rivals[1]), self.rivals[0], self.mentions)
        support = group_sums(take(weights, self.allies[1]), self.allies[0], len(self.mention))
        return support, take(totals, self.mention)

    def __call__(self, weights: Array) -> Array:
        support, total = self.sums(weights)
        return support / (1 + total)


def weights_of(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits.clip(None, LARGEST_LOGIT))


class Ranked(NamedTuple):
    """A batch that has been through the pipeline."""

    batch: Batch
    scores: Scores
    joint: bool  # whether the logits have weighed the spans; if not, their probabilities count

    def documents(self, least: float = 0, top_k: int | None = None) -> list[Document]:
        """With their given mentions, or else the names, and what scores `least` or more."""
        batch, own = self.batch, self.batch.candidates
        softmax, weights = Softmax.of(batch, self.joint), weights_of(self.scores.logits)
        support, total = softmax.sums(weights)
        factor = np.ones(len(own)) if self.joint else batch.mentions.probability[own.mention]
        scores = factor * support / (1 + total)
        if self.joint:  # such logits come from batched networks, whose last digits a batch changes
            scores = scores.round(6)
        kept = _best_placed(softmax, weights / np.where(own.retriever == "words", 10, 1))
        kept &= self.scores.logits > -np.inf
        linkable = group_sums(scores * kept, own.mention, softmax.mentions).round(6).tolist()
        best = group_maxima(scores * kept, own.mention, softmax.mentions, 0)
        wanted = (batch.mentions.probability >= NAME) | (best >= least)
        rows = np.flatnonzero(kept & wanted[own.mention])
        rows = rows[np.argsort(own.iri[rows], kind="stable")]
        ranks = group_ranks(self._order(scores, support)[rows], own.mention[rows])
        by_mention = defaultdict(list)
        for _, row in sorted(zip(ranks.tolist(), rows.tolist(), strict=True)):
            by_mention[own.mention[row]].append(row)
        iris = list({own.iri[row]: None for rows in by_mention.values() for row in rows[:top_k]})
        entities = dict(zip(iris, batch.kg.entities(iris), strict=True))
        terms = np.stack([scores, total - support, support - weights, factor], 1)

        def candidate(row: int, ranking: list[int], lang: str | None) -> Candidate:
            entity = entities[own.iri[row]] or Entity(own.iri[row])
            score, *competition = terms[row].tolist()
            evidence = _competing(self.scores.explain(row, ranking), *competition)
            about = entity.label(lang), entity.description(lang)
            return Candidate(entity.iri, *about, score, evidence)

        found: list[list[Mention]] = [[] for _ in batch.documents]
        for i in np.flatnonzero(wanted).tolist():
            (document, start, end), order = batch.spans[i], by_mention[i]
            candidates = tuple([candidate(row, order, document.lang) for row in order[:top_k]])
            text = document.as_written(start, end, own.name[order[0]]) if order else batch.texts[i]
            chance = float(batch.mentions.probability[i])
            mention = Mention(text, start, start + len(text), chance, candidates, linkable[i])
            found[batch.mentions.document[i]].append(mention)
        triples = self.scores.triples or [()] * len(found)
        return [
            replace(document, mentions=tuple(mentions), triples=tuple(joining))
            for document, mentions, joining in zip(batch.documents, found, triples, strict=True)
        ]

    @staticmethod
    def _order(scores: np.ndarray, support: np.ndarray) -> np.ndarray:
        """Rounding hides what a batch changes, but must not make ties of unlikely candidates."""
        return scores + np.log(support + 1e-300).round(5) * 1e-10


def choose(mentions: Sequence[Mention], threshold: float, names: bool = False) -> list[Mention]:
    """The best mentions that do not overlap, from left to right: links, and if wanted, `names`."""

    def worth(mention: Mention) -> float:
        if mention.candidates and mention.score >= threshold:
            return 1 + mention.score
        return mention.probability * (names and mention.probability >= NAME)

    taken = bytearray(max((mention.end for mention in mentions), default=0))
    chosen = []
    for mention in sorted(filter(worth, mentions), key=lambda m: (-worth(m), m.start, -m.end)):
        if not any(taken[mention.start : mention.end]):
            taken[mention.start : mention.end] = b"\1" * len(mention.text)
            chosen.append(mention)
    return sorted(chosen, key=lambda mention: mention.start)


def names_of(document: Document, threshold: float) -> Sequence[Mention]:
    """Its given mentions, or else its links and its other names."""
    return document.mentions if document.given else choose(document.mentions, threshold, True)


def results(
    documents: Sequence[Document],
    kg: KnowledgeGraph,
    threshold: float | None,
    usual_threshold: float,
    top_k: int,
    unlinked: bool = False,
) -> list[Result]:
    """With no threshold from the user, a given span is linked if anything is likely to fit."""
    least = usual_threshold if threshold is None else threshold
    chosen = [d.mentions if d.given else choose(d.mentions, least, unlinked) for d in documents]
    iris = list({m.candidates[0].iri: None for own in chosen for m in own if m.candidates})
    entities = {i: e or Entity(i) for i, e in zip(iris, kg.entities(iris), strict=True)}

    terms: dict[str | None, list[str]] = defaultdict(list)  # classes and predicates, by language
    for document, mentions in zip(documents, chosen, strict=True):
        winners = (entities[m.candidates[0].iri] for m in mentions if m.candidates)
        terms[document.lang] += [iri for entity in winners for iri in entity.types]
        terms[document.lang] += [triple.predicate for triple in document.triples]
    names = {lang: readable_names(kg, own, lang) for lang, own in terms.items()}

    def link(mention: Mention, document: Document) -> Link:
        span, shown = (mention.text, mention.start, mention.end), mention.candidates[:top_k]
        any_fits = document.given and threshold is None and mention.linkable >= least
        if not mention.candidates or not (any_fits or mention.score >= least):
            name = mention.antecedent or mention.text
            return Link(
                None,
                name if unlinked else None,
                *span,
                0.0,
                "",
                (),
                (),
                shown,
                (),
                mention.antecedent,
            )
        entity = entities[(best := mention.candidates[0]).iri]
        about = best.description, entity.types, entity.same_as
        labels = tuple([names[document.lang][iri] for iri in entity.types])
        return Link(
            best.iri, best.label, *span, best.score, *about, shown, labels, mention.antecedent
        )

    def result(document: Document, mentions: Sequence[Mention]) -> Result:
        links = tuple([link(mention, document) for mention in mentions])
        predicates = {p: names[document.lang][p] for _, p, _ in document.triples}
        return Result(document.text, links, source, document.id, document.triples, predicates)

    source = kg.source
    return list(map(result, documents, chosen))


def _best_placed(softmax: Softmax, claims: np.ndarray) -> np.ndarray:
    """An entity stays under the best of the overlapping spans that found it."""
    (i, j), claims = softmax.allies, np.log(claims + 1e-300).round(7)
    return claims >= group_maxima(claims[j], i, len(claims), -np.inf)


def _competing(evidence: Evidence, rivals: float, allies: float, mention: float) -> Evidence:
    if not evidence.rule:
        return evidence
    return replace(
        evidence, rule=evidence.rule._replace(rivals=rivals, allies=allies, mention=mention)
    )
