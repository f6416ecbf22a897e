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
from kg_loaders.remote.services.plain import Hit, Service, spellings

_MOST_SITELINKS = 400
_LONGEST_SPELLING = 60  # characters, which keeps a batch under the 1 MB that a query may have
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

    def unsearched(self, name: str, lang: str) -> list[terms.Spelling]:
        """The API reads no article titles, and forgives neither an ending nor a missing comma."""
        texts = spellings(name) if len(name) <= _LONGEST_SPELLING else ()
        return [
            terms.Spelling(f"{tag} {text}") for text in texts for tag in sorted({lang, "en", "mul"})
        ]

    def bearers(self, names: Sequence[terms.Spelling], barred: Sequence[str]) -> str:
        values = f"VALUES ?o {{ {' '.join(name.term() for name in names)} }}"
        bearing = {
            "rdfs:label": "?s rdfs:label ?o",
            "skos:altLabel": "?s skos:altLabel ?o",
            "schema:name": """?article schema:name ?o ; schema:about ?s
                FILTER(CONTAINS(STR(?article), ".wikipedia.org/"))""",
        }
        classes = terms.iris(barred, ", ")
        linkable = "".join(
            f"FILTER NOT EXISTS {{ ?s <{p}> ?class FILTER(?class IN ({classes})) }}"
            for p in self.predicates("type")
        )
        return terms.union(
            f"""{values} {pattern} . ?s wikibase:sitelinks ?n {linkable}
            BIND({predicate} AS ?p) BIND(CONCAT(LANG(?o), " ", STR(?o)) AS ?e)"""
            for predicate, pattern in bearing.items()
        )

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
            _hit(hit["concepturi"], hit["match"], rank)
            for rank, hit in enumerate(content["search"], 1)
            if "language" in hit["match"]  # else it took "Q5" for an id
        ]
    except (LookupError, TypeError):
        raise KglinkError("did not answer as a Wikibase does. Check the setting api") from None


def _hit(iri: str, match: dict[str, Any], rank: int) -> Hit:
    iri, name, language = results.texts(iri, match["text"], match["language"])
    return Hit(iri, name, language, match["type"] != "label", 1 / rank)


def _failure(error: dict[str, Any], reply: Reply) -> KglinkError:
    said = reply._replace(text=f"{error['code']}: {error.get('info', '')}").gist()
    if _PASSING_ERRORS.match(error["code"]):
        return Transient(f"is busy ({said}). Try again later")
    unknown = error["code"] in ("badvalue", "unknown_language") and "language" in said
    kind = UnknownLanguage if unknown else KglinkError
    return kind(f"answered with an error ({said}). Check the setting api")
