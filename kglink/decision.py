"""From scored candidates to the links that users get."""

from collections import defaultdict
from collections.abc import Sequence

from kg_loaders.graph import Entity, KnowledgeGraph
from kglink.document import Document, Mention, Option
from kglink.results import Candidate, Link, Result
from sampling.verbalise import readable_names


def choose(document: Document, threshold: float) -> list[Mention]:
    """The best-scoring mentions that do not overlap, from left to right."""
    scored = [m for m in document.mentions if m.options and m.options[0].score >= threshold]
    taken = bytearray(len(document.text))
    chosen = []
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
    least, shown = usual_threshold if threshold is None else threshold, max(top_k, 1)
    chosen = [d.mentions if d.given else choose(d, least) for d in documents]
    iris = list({o.match.iri: None for own in chosen for m in own for o in m.options[:shown]})
    entities = {i: e or Entity(i) for i, e in zip(iris, kg.entities(iris), strict=True)}

    terms: dict[str | None, list[str]] = defaultdict(list)  # classes and predicates, by language
    for document, mentions in zip(documents, chosen, strict=True):
        winners = (entities[m.options[0].match.iri] for m in mentions if m.options)
        terms[document.lang] += [iri for entity in winners for iri in entity.types]
        terms[document.lang] += [triple.predicate for triple in document.triples]
    names = {lang: readable_names(kg, own, lang) for lang, own in terms.items()}

    def candidate(option: Option, lang: str | None) -> Candidate:
        entity = entities[option.match.iri]
        label, description = entity.label(lang), entity.description(lang)
        return Candidate(entity.iri, label, description, option.score, option.evidence)

    def link(mention: Mention, document: Document) -> Link:
        options, lang = mention.options, document.lang
        candidates = tuple([candidate(option, lang) for option in options[:shown]])
        text = document.as_written(mention, options[0].match.name) if options else mention.text
        span = text, mention.start, mention.start + len(text)
        scores = [option.score for option in options]
        if not scores or (sum(scores) if threshold is None else scores[0]) < least:
            return Link(None, None, *span, 0.0, candidates=candidates[:top_k])
        best, entity = candidates[0], entities[options[0].match.iri]
        about = best.description, entity.types, entity.same_as
        type_labels = tuple([names[lang][iri] for iri in entity.types])
        return Link(
            best.iri, best.label, *span, best.score, *about, candidates[:top_k], type_labels
        )

    def result(document: Document, mentions: list[Mention]) -> Result:
        links = tuple([link(mention, document) for mention in mentions])
        triples = tuple(document.triples)
        predicates = {p: names[document.lang][p] for _, p, _ in triples}
        return Result(document.text, links, source, document.id, triples, predicates)

    source = kg.source
    return list(map(result, documents, chosen))
