"""Wikidata and any other Wikibase: names from the search API, and facts from plain SPARQL.

Neither `wikibase:mwapi` nor the label service is used, since both end with Blazegraph.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import requests

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import expand
from kg_loaders.profiles import Profile
from kg_loaders.remote import results, terms
from kg_loaders.remote.client import Client
from kg_loaders.remote.endpoint import Endpoint
from kg_loaders.remote.failures import Reply, Transient
from kg_loaders.remote.services.plain import Hit, Service

_MOST_SITELINKS = 400
_DIRECT = "/prop/direct/"
_OWN_PREDICATES = [
    expand(name) for name in ("rdfs:label", "skos:altLabel", "schema:description", "owl:sameAs")
]
_PASSING_ERRORS = re.compile("maxlag|ratelimited|readonly|cirrussearch-|internal_api_error|backend")


class UnknownLanguage(KglinkError):
    pass


class Wikibase(Service):
    finds_only_what_it_holds = False  # scholarly items are searched, but in another graph

    def __init__(self, endpoint: Endpoint, profile: Profile, api: Client) -> None:
        super().__init__(endpoint, profile, _MOST_SITELINKS)
        self._api = api

    def search(self, names: list[str], lang: str) -> Iterator[dict[str, list[Hit]]]:
        return ({name: self._search(name, lang)} for name in names)

    def search_key(self, name: str, lang: str) -> str:
        return f"{lang} {name.lower()}"

    def predicates(self, *meanings: str) -> list[str]:
        return [p for p in super().predicates(*meanings) if p in _OWN_PREDICATES or _DIRECT in p]

    def statements(self, subjects: Sequence[str], predicates: Sequence[str]) -> str:
        """Names each predicate, since an item has thousands of triples."""
        values = f"VALUES ?e {{ {terms.iris(subjects)} }}"
        return terms.union(f"{values} ?e <{p}> ?o BIND(<{p}> AS ?p)" for p in predicates)

    def prominence(self, entities: Sequence[str]) -> str:
        values = f"VALUES ?e {{ {terms.iris(entities)} }}"
        labelled = '?e rdfs:label ?label FILTER(LANG(?label) IN ("en", "mul")) BIND(0 AS ?n)'
        return terms.union([f"{values} ?e wikibase:sitelinks ?n", f"{values} {labelled}"])

    def telling(self) -> str:
        """Leaves out the nodes of statements and sitelinks, and other forms of the same values."""
        named = terms.iris([*_OWN_PREDICATES, *super().predicates("abstract")], ", ")
        return f'FILTER(CONTAINS(STR(?p), "{_DIRECT}") || ?p IN ({named}))'

    def described_at(self, iri: str) -> str:
        return iri.replace(_DIRECT, "/entity/")

    def _search(self, name: str, lang: str) -> list[Hit]:
        fields = {"action": "wbsearchentities", "format": "json", "type": "item", "limit": "50"}
        fields |= {"search": name, "language": lang, "uselang": lang}
        try:
            return self._api.send(
                requests.Request("GET", self._api.address.url, params=fields), read_hits
            )
        except UnknownLanguage:
            if lang == "en":
                raise
            return self._search(name, "en")


def read_hits(reply: Reply) -> list[Hit]:
    content = results.document(reply)
    try:
        if "error" in content:
            raise _failure(content["error"], reply)
        if "search" in str(content.get("warnings", "")).lower() and "timed out" in reply.text:
            raise Transient("ran out of time for a search. Try again later")
        return [
            Hit(
                hit["concepturi"],
                match["text"],
                match["language"],
                match["type"] != "label",
                1 / rank,
            )
            for rank, hit in enumerate(content["search"], 1)
            if "language" in (match := hit["match"])  # else it took "Q5" for an id
        ]
    except (LookupError, TypeError):
        raise KglinkError("did not answer as a Wikibase does. Check the setting api") from None


def _failure(error: dict[str, Any], reply: Reply) -> KglinkError:
    said = reply._replace(text=f"{error['code']}: {error.get('info', '')}").gist()
    if _PASSING_ERRORS.match(error["code"]):
        return Transient(f"is busy ({said}). Try again later")
    unknown = error["code"] in ("badvalue", "unknown_language") and "language" in said
    kind = UnknownLanguage if unknown else KglinkError
    return kind(f"answered with an error ({said}). Check the setting api")
