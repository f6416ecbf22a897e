"""Sorts what a service's search found into the matches that a local store would give."""

from collections.abc import Iterable, Sequence

from rapidfuzz.distance import Levenshtein

from kg_loaders.graph import Match, NameKind, Search
from kg_loaders.names import key, language_bit, without_qualifier, words
from kg_loaders.remote.services.plain import Hit
from kg_loaders.remote.standing import Degrees
from kg_loaders.store.schema import KIND_WEIGHTS

_INEXACT = 100  # hits that are kept beside those that bear the very name
_LONG_NAME = 9  # letters, from which two edits are forgiven


def shortlist(name: str, hits: Iterable[Hit]) -> list[Hit]:
    """Drops the least like of the hits, since each costs the service a count."""
    wanted = key(name)
    kinds = {hit: _kind(wanted, hit) for hit in hits}
    whole = [hit for hit, kind in kinds.items() if kind not in (None, NameKind.PART)]
    rest = sorted(kinds.keys() - whole, key=lambda h: (kinds[h] is None, len(h.name), h))
    return whole + rest[:_INEXACT]


def matches(name: str, hits: Sequence[Hit], how: Search, degrees: Degrees) -> list[Match]:
    """Each entity once, the likeliest first."""
    wanted, own_words = key(name), set(words(name))
    best: dict[str, tuple[tuple[float, ...], Match]] = {}
    languages: dict[tuple[str, str], int] = {}
    popularity = {hit.iri: hit.popularity for hit in hits if hit.popularity}
    for hit in hits:
        if hit.iri not in degrees:
            continue
        iri, degree = degrees[hit.iri]
        hit = hit._replace(is_alias=hit.is_alias or iri != hit.iri)
        kind = _kind(wanted, hit)
        if kind is not None and (how != "words" or kind is not NameKind.PART):
            remoteness = 0.0
        elif how == "words" or (how == "fuzzy" and _is_near(wanted, key(hit.name))):
            kind = NameKind.ALIAS if hit.is_alias else NameKind.LABEL
            remoteness = 1 + len(own_words.symmetric_difference(words(hit.name)))
        else:
            continue
        spelt = without_qualifier(hit.name) if kind is NameKind.SHORT else hit.name
        spelling = iri, wanted if not remoteness else key(spelt)
        languages[spelling] = languages.get(spelling, 0) | language_bit(hit.language)
        match = Match(iri, spelt, kind, 0, degree, popularity.get(hit.iri, 0))
        directness = remoteness, kind, spelt != name
        if iri not in best or directness < best[iri][0]:
            best[iri] = directness, match
    ranked = sorted(
        best.values(), key=lambda b: (b[0][0], -b[1].prior * KIND_WEIGHTS[b[1].kind], b[1])
    )
    return [
        match._replace(languages=languages[match.iri, key(match.name) if remoteness else wanted])
        for (remoteness, *_), match in ranked
    ]


def _kind(wanted: str, hit: Hit) -> NameKind | None:
    """How the hit bears the name with this key, if it does."""
    if key(hit.name) == wanted:
        return NameKind.ALIAS if hit.is_alias else NameKind.LABEL
    if hit.is_alias:
        return None
    parts = words(without_qualifier(hit.name))
    if "".join(parts) == wanted:
        return NameKind.SHORT
    is_part = 2 <= len(parts) <= 4 and len(wanted) > 1 and wanted in (parts[0], parts[-1])
    return NameKind.PART if is_part else None


def _is_near(wanted: str, other: str) -> bool:
    return Levenshtein.distance(wanted, other) <= (2 if len(wanted) >= _LONG_NAME else 1)
