"""Which of a search's hits may be linked, and how prominent each is."""

from collections.abc import Iterable
from functools import partial

from kg_loaders.facts import Role
from kg_loaders.remote import terms
from kg_loaders.remote.reader import Reader
from kg_loaders.remote.services.plain import Hit, Service

Degrees = dict[str, tuple[str, float]]
"""For each IRI that may be linked: where its redirects end, and the degree there."""

_QUESTION, _BATCH = "degree", 400


def degrees(reader: Reader, iris: Iterable[str]) -> Degrees:
    service, found = reader.service, {}
    answers = reader.following(_QUESTION, iris, partial(_pattern, service), _BATCH)
    for iri, (final, statements) in answers.items():
        counts = [float(count) for _, predicate, count, _ in statements if not predicate]
        barred = service.profile.rules(final).subject(final) != "keep" or any(
            role in (Role.EXCLUDED, Role.DEPRECATED, Role.VOCABULARY)
            for _, role, *_ in reader.facts(statements)
        )
        if not barred and (counts or service.finds_only_what_it_holds):
            found[iri] = final, max(counts, default=0)
    return found


def weigh(
    reader: Reader, hits: dict[str, list[Hit]], lang: str
) -> tuple[dict[str, list[Hit]], Degrees]:
    """Each name's hits, with their degrees. The same request looks up what a search may miss."""
    service = reader.service
    iris = [hit.iri for own in hits.values() for hit in own]
    spellings = {name: service.unsearched(name, lang) for name in hits}
    asked = [*iris, *(spelling for own in spellings.values() for spelling in own)]
    answers = reader.ask(_QUESTION, asked, partial(_pattern, service), _BATCH)
    known, more = degrees(reader, iris), {name: [*own] for name, own in hits.items()}
    for name, own in spellings.items():
        for iri, predicate, text, tag in (row for spelling in own for row in answers[spelling]):
            if predicate:
                is_alias = service.profile.rules("").predicates[predicate] == "alias"
                more[name].append(Hit(iri, text, tag.removeprefix("@"), is_alias))
            else:
                known.setdefault(iri, (iri, float(text)))
    return more, known


def _pattern(service: Service, batch: list[str]) -> str:
    fates = dict(service.profile.rules("").classes)
    marking = sorted(c for c in fates if fates[c] in ("exclude", "vocabulary") and "*" not in c)
    parts = []
    if iris := [item for item in batch if not isinstance(item, terms.Spelling)]:
        typed = service.statements(iris, service.predicates("type"))
        parts += [
            service.prominence(iris),
            service.statements(
                iris, service.predicates("redirect", "merged", "exclude", "deprecated")
            ),
            typed and f"{typed} FILTER(?o IN ({terms.iris(marking, ', ')}))",
        ]
    if spellings := [item for item in batch if isinstance(item, terms.Spelling)]:
        parts.append(service.bearers(spellings, marking))
    return terms.union(filter(None, parts))
