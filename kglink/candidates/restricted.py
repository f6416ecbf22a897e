"""`types=` and `where=`: a view of a graph in which only some entities can be found."""

import re
from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph, Match, Search
from kg_loaders.names import key
from kglink.cache import MemoryCache
from sampling.verbalise import local_name, readable_names

_DEPTH = 1000  # namesakes to look through for those that pass
_IRIS_A_QUERY = 200
_WRITABLE_IRI = re.compile(r'[^\x00-\x20<>"{}|^`\\]+')


def check_classes(kg: KnowledgeGraph, types: Sequence[str]) -> None:
    """A slip in an IRI would leave every text without links. An endpoint is not asked."""
    iris_only = types and all(":" in name for name in types)
    if iris_only and kg.indexed and not any(kg.entities(types)) and not any(kg.relations(types)):
        raise KglinkError(
            f"{kg.source} has no class {' or '.join(types)}. "
            "Name one as the `types` of a link do, or by its English label."
        )


class Restricted:
    """A type is a class's IRI, its English label or its id."""

    def __init__(self, kg: KnowledgeGraph, types: Collection[str], where: str | None) -> None:
        if where is not None and not re.search(r"[?$]entity\b", where):
            raise KglinkError('where must speak of ?entity, as in "?entity wdt:P31 wd:Q5".')
        self._kg, self._types, self._where = kg, frozenset(types), where
        self._verdicts: MemoryCache[tuple[str, str], bool] = MemoryCache(50_000)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kg, name)

    def find(
        self, names: Sequence[str], how: Search = "exact", limit: int = 50, lang: str | None = None
    ) -> list[Sequence[Match]]:
        found = self._kg.find(names, how, _DEPTH if how == "exact" else max(limit, 50), lang)
        allowed = self.allowed({match.iri for matches in found for match in matches})
        return [[match for match in matches if match.iri in allowed][:limit] for matches in found]

    def with_value(self, predicate: str, texts: Sequence[str]) -> list[Sequence[str]]:
        found = self._kg.with_value(predicate, texts)
        allowed = self.allowed({iri for iris in found for iri in iris})
        return [[iri for iri in iris if iri in allowed] for iris in found]

    def allowed(self, iris: set[str]) -> set[str]:
        version = self._kg.version
        keys = [(version, iri) for iri in sorted(iris)]
        verdicts = self._verdicts.get(keys, lambda new: self._judge([iri for _, iri in new]))
        return {iri for _, iri in compress(keys, verdicts)}

    def _judge(self, iris: list[str]) -> list[bool]:
        passed = self._of_types(iris) if self._types else set(iris)
        passed = self._satisfying(sorted(passed)) if self._where else passed
        return [iri in passed for iri in iris]

    def _of_types(self, iris: list[str]) -> set[str]:
        types = [entity.types if entity else () for entity in self._kg.entities(iris)]
        if self._kg.indexed:  # a narrower term or a subclass counts too
            types = [(*own, iri) for iri, own in zip(iris, types, strict=True)]
        classes = sorted({iri for own in types for iri in own})
        above = dict(zip(classes, self._kg.superclasses(classes), strict=True))
        wanted = set(self._types)
        if names := {key(name) for name in wanted if ":" not in name}:
            labels = readable_names(self._kg, sorted(set().union(*above.values())), None)
            wanted |= {i for i, name in labels.items() if names & {key(name), key(local_name(i))}}
        fitting = {iri for iri, superclasses in above.items() if superclasses & wanted}
        return {iri for iri, own in zip(iris, types, strict=True) if not fitting.isdisjoint(own)}

    def _satisfying(self, iris: list[str]) -> set[str]:
        terms = [f"<{iri}>" for iri in iris if _WRITABLE_IRI.fullmatch(iri)]
        passed: set[str] = set()
        for first in range(0, len(terms), _IRIS_A_QUERY):
            values = " ".join(terms[first : first + _IRIS_A_QUERY])
            query = f"SELECT DISTINCT ?entity {{ VALUES ?entity {{ {values} }}\n{self._where}\n}}"
            passed.update(
                str(term) for row in self._kg.query(query).bindings for term in row.values()
            )
        return passed
