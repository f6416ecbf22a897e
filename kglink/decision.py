"""From scored candidates to the links that users get."""

from collections.abc import Sequence
from functools import cache

from kg_loaders.graph import Entity, KnowledgeGraph
from kglink.document import Document, Mention, Option
from kglink.results import Candidate, Link, Result
from sampling.verbalise import readable_names


def choose(document: Document, threshold: float) -> list[Mention]:
    """The best-scoring mentions that do not overlap, from left to right."""
    taken = bytearray(len(document.text))
    chosen = []
    scored = [m for m in document.mentions if m.options and m.options[0].score >= threshold]
    for mention in sorted(scored, key=lambda m: (-m.options[0].score, m.start, -m.end)):
        if not any(taken[mention.start : mention.end]):
            taken[mention.start : mention.end] = b"\1" * len(mention.text)
            chosen.append(mention)
    return sorted(chosen, key=lambda mention: mention.start)


def results(
    documents: Sequence[Document],
    kg: KnowledgeGraph,
    threshold: float | None,
    usual_threshold: float,
    top_k: int,
) -> list[Result]:
    """With no threshold from the user, a given span is linked if anything is likely to fit."""
    least = usual_threshold if threshold is None else threshold
    chosen = [d.mentions if d.given else choose(d, least) for d in documents]
    shown = (o for mentions in chosen for m in mentions for o in m.options[: max(top_k, 1)])
    iris = list({option.match.iri: None for option in shown})
    entities = {i: e or Entity(i) for i, e in zip(iris, kg.entities(iris), strict=True)}

    @cache
    def labelled(iris: tuple[str, ...], lang: str | None) -> dict[str, str]:
        return readable_names(kg, iris, lang) if iris else {}

    def candidate(option: Option, lang: str | None) -> Candidate:
        entity = entities[option.match.iri]
        label, description = entity.label(lang), entity.description(lang)
        return Candidate(entity.iri, label, description, option.score, option.evidence)

    def link(mention: Mention, document: Document) -> Link:
        candidates = tuple(candidate(o, document.lang) for o in mention.options[: max(top_k, 1)])
        text = document.as_written(mention, mention.options[0].match.name if candidates else "")
        span = text, mention.start, mention.start + len(text)
        scores = [option.score for option in mention.options]
        if not scores or (sum(scores) if threshold is None else scores[0]) < least:
            return Link(None, None, *span, 0.0, candidates=candidates[:top_k])
        best, entity = candidates[0], entities[mention.options[0].match.iri]
        about = best.description, entity.types, entity.same_as
        type_labels = tuple(labelled(entity.types, document.lang).values())
        return Link(
            best.iri, best.label, *span, best.score, *about, candidates[:top_k], type_labels
        )

    def result(document: Document, mentions: list[Mention]) -> Result:
        links = tuple(link(mention, document) for mention in mentions)
        triples = tuple(document.triples)
        predicates = labelled(tuple(triple.predicate for triple in triples), document.lang)
        return Result(document.text, links, source, document.id, triples, predicates)

    source = kg.source
    return list(map(result, documents, chosen))
