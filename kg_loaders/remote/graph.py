"""The `KnowledgeGraph` behind a SPARQL endpoint."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, get_args

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Entity, Match, Relation, Search, Triple
from kg_loaders.names import key
from kg_loaders.profiles import get_profile
from kg_loaders.remote import matching, queries, records, standing, terms, values
from kg_loaders.remote.address import Address
from kg_loaders.remote.cache import Cache
from kg_loaders.remote.client import Client
from kg_loaders.remote.endpoint import Endpoint
from kg_loaders.remote.reader import Reader
from kg_loaders.remote.services.choice import choose
from kg_loaders.remote.services.plain import Hit
from kg_loaders.remote.settings import Settings, resolve

if TYPE_CHECKING:
    import rdflib.query

LONGEST_NAME = 250  # as in Wikidata; anything longer is text, which stays on this machine


def connect(name_or_url: str, **settings: Any) -> "RemoteGraph":
    """Opens "wikidata", "dbpedia" or an endpoint's URL, with the fields of `Settings`.

    Pass the result as `kg`. Nothing is sent until something is asked.
    """
    return RemoteGraph(resolve(name_or_url, **settings))


class RemoteGraph:
    indexed = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        address = Address(settings.sparql, settings.user, settings.password, settings.token)
        self.source = address.shown
        # Wikidata grants a minute of query time a minute, which one query at a time cannot pass.
        parallel = 1 if settings.preset == "wikidata" else settings.parallel
        self._endpoint = Endpoint(Client(address, settings, parallel), settings.graph)
        api = settings.api and Address(settings.api).url
        account, layers = (address.user, settings.token), get_profile(settings.profile).layers
        scope = address.url, api, account, settings.graph, settings.search, layers
        self.cache = Cache(settings, scope)

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteGraph, (self.settings,)

    def __repr__(self) -> str:
        return f"RemoteGraph({self.source!r})"

    @cached_property
    def reader(self) -> Reader:
        return Reader(choose(self.settings, self._endpoint, self.cache), self.cache)

    @property
    def version(self) -> str:
        """A service does not say when it changes, so this does as often as answers expire."""
        return f"{self.cache.scope}-{time.time() // (self.settings.cache_days * 86_400):.0f}"

    @property
    def top_prior(self) -> float:
        return self.reader.service.top_prior

    def find(
        self, names: Sequence[str], how: Search = "exact", limit: int = 50, lang: str | None = None
    ) -> list[Sequence[Match]]:
        """All three searches read the same reply, so a name is sent only once."""
        if how not in get_args(Search):
            raise KglinkError(f"There is no search {how!r}. Use 'exact', 'fuzzy' or 'words'.")
        tidied = [terms.tidy(name) for name in names]
        hits = self._hits([n for n in tidied if len(n) <= LONGEST_NAME and key(n)], lang)
        if not hits:
            return [() for _ in names]
        hits, degrees = standing.weigh(self.reader, hits, terms.language(lang))
        return [matching.matches(name, hits.get(name, ()), how, degrees)[:limit] for name in tidied]

    def _hits(self, names: list[str], lang: str | None) -> dict[str, list[Hit]]:
        if not names:
            return {}
        service, language = self.reader.service, terms.language(lang)
        keys = {name: service.search_key(name, language) for name in names}
        spellings = {searched: name for name, searched in keys.items()}

        def fetch(missing: list[str]) -> Iterator[dict[str, list[Hit]]]:
            for part in service.search([spellings[searched] for searched in missing], language):
                yield {keys[name]: matching.shortlist(name, hits) for name, hits in part.items()}

        found = self.cache.answers("search", spellings, fetch)
        return {name: [Hit(*hit) for hit in found[keys[name]]] for name in names}

    def prominent(self, count: int) -> list[Match]:
        return []

    def entities(self, iris: Sequence[str]) -> list[Entity | None]:
        found = {iri: records.entity(*record) for iri, record in self._records(iris).items()}
        return [found[iri] for iri in iris]

    def labels(self, iris: Sequence[str], lang: str | None = None) -> list[str | None]:
        found = self.reader.labels(iris, lang) if iris else {}
        return [found[iri] for iri in iris]

    def relations(self, iris: Sequence[str]) -> list[Mapping[Relation, Sequence[str]]]:
        """All the triples from each entity, but only some of those to it."""
        found = {iri: records.relations(*record) for iri, record in self._records(iris).items()}
        return [found[iri] for iri in iris]

    def connections(self, groups: Sequence[Collection[str]]) -> list[list[Triple]]:
        found = self._records([iri for group in groups for iri in sorted(group)])
        relations = {iri: records.relations(iri, facts) for iri, facts in found.values()}

        def joining(members: set[str]) -> list[Triple]:
            return sorted(
                Triple(subject, relation.predicate, target)
                for subject in members
                for relation, targets in relations[subject].items()
                if not relation.inverse
                for target in members.intersection(targets) - {subject}
            )

        return [joining({found[iri][0] for iri in group}) for group in groups]

    def superclasses(self, classes: Sequence[str]) -> list[frozenset[str]]:
        found = self.reader.hierarchy(classes) if classes else {}
        return [frozenset({iri, *(above for _, _, above, _ in found[iri])}) for iri in classes]

    def with_value(self, predicate: str, texts: Sequence[str]) -> list[Sequence[str]]:
        if not terms.is_writable(predicate):  # such as the heading of a column
            return [() for _ in texts]
        fetch = partial(values.holders, self._endpoint, predicate)
        found = self.cache.answers(f"value {predicate}", texts, fetch)
        return [found[text] for text in texts]

    def query(self, sparql: str) -> "rdflib.query.Result":
        return queries.run(sparql, self._endpoint, self.cache)

    def _records(self, iris: Sequence[str]) -> dict[str, Any]:
        return self.reader.records(iris) if iris else {}
