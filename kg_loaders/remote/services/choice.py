"""Finds out what kind of service is behind an address, with one or two small queries."""

from collections import Counter
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.profiles import get_profile
from kg_loaders.remote import terms
from kg_loaders.remote.address import Address
from kg_loaders.remote.cache import Cache
from kg_loaders.remote.client import Client
from kg_loaders.remote.endpoint import Endpoint
from kg_loaders.remote.failures import Refused
from kg_loaders.remote.services.plain import LARGE_GRAPH_PRIOR, Service
from kg_loaders.remote.services.scan import Scanned
from kg_loaders.remote.services.virtuoso import Virtuoso, contains
from kg_loaders.remote.services.wikibase import Wikibase
from kg_loaders.remote.settings import Settings

MOST_SCANNED = 200_000  # names
_NAMES_FOR_A_LINK_TO_THE_TOP = 20
_SAMPLE = 20


def choose(settings: Settings, endpoint: Endpoint, cache: Cache) -> Service:
    profile = get_profile(settings.profile)
    if settings.api and settings.search in (None, "wikibase"):
        api = Client(Address(settings.api, token=settings.api_token), settings, settings.parallel)
        return Wikibase(endpoint, profile, api)
    if settings.search == "virtuoso":
        return Virtuoso(endpoint, profile)
    found = cache.answer("survey", lambda: _survey(Service(endpoint, profile)))
    is_small = found["names"] <= MOST_SCANNED
    usual = "virtuoso" if found["full text"] else "scan" if is_small else "literal"
    kind = {"virtuoso": Virtuoso, "scan": Scanned, "literal": Service}[settings.search or usual]
    top_prior = 1 + found["names"] / _NAMES_FOR_A_LINK_TO_THE_TOP if is_small else LARGE_GRAPH_PRIOR
    return kind(endpoint, profile, top_prior, found["languages"])


def _survey(service: Service) -> dict[str, Any]:
    naming = f"VALUES ?p {{ {terms.iris(service.predicates('label', 'alias'))} }} ?s ?p ?o"
    counted = (
        f"SELECT (COUNT(?o) AS ?n) {{ {{ SELECT ?o {{ {naming} }} LIMIT {MOST_SCANNED + 1} }} }}"
    )
    sampled = f"SELECT ?o {{ {naming} }} LIMIT {_SAMPLE}"
    rows = _rows(service, "?n ?o", terms.union([counted, sampled]))
    names = [row["o"] for row in rows if "o" in row]
    if not names:
        raise _nameless(service)
    tags = Counter(name.tag[1:] for name in names if name.tag and name.tag.startswith("@"))
    return {
        "names": max(int(row["n"].value) for row in rows if "n" in row),
        "languages": sorted(tag for tag, _ in tags.most_common(4)),
        "full text": service.endpoint.seems_virtuoso
        and _has_full_text(service, [name.value for name in names]),
    }


def _rows(service: Service, variables: str, pattern: str) -> list[Any]:
    return next(service.endpoint.batches(variables, lambda _: pattern, [None], 1))[1]


def _has_full_text(service: Service, names: list[str]) -> bool:
    """Without an index, `bif:contains` just finds nothing."""
    phrase = contains("?o", max(names, key=lambda name: (name.isascii(), len(name)))[:200])
    try:
        return bool(phrase and _rows(service, "?o", f"SELECT ?o {{ ?s ?p ?o . {phrase} }} LIMIT 1"))
    except Refused:  # another server, after all
        return False


def _nameless(service: Service) -> KglinkError:
    literals = "SELECT ?p { ?s ?p ?o FILTER(isLiteral(?o)) } LIMIT 10000"
    rows = _rows(service, "?p", f"SELECT DISTINCT ?p {{ {{ {literals} }} }} LIMIT 10")
    message = f"{service.endpoint.source} has no label or alias that kglink knows."
    if not rows:
        return KglinkError(f"{message} If its data is in a named graph, give the setting graph.")
    return KglinkError(
        f"{message} If one of these predicates holds names, say so in a profile (the setting "
        f"profile): {', '.join(sorted(row['p'].value for row in rows))}"
    )
