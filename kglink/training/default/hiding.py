"""Views of a graph with parts hidden, so that a ranker leans on nothing that a graph may lack."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any
from zlib import crc32

from kg_loaders.graph import Entity, KnowledgeGraph, Match, Relation, Search, Triple
from kg_loaders.names import ENGLISH


class Hidden:
    """A view for searches. Each draws what to hide: right entities, wrong ones, priors, names."""

    def __init__(self, kg: KnowledgeGraph, gold: Collection[str], rng: Random) -> None:
        self._kg, self._gold, self._salt = kg, frozenset(gold), rng.randrange(2**32)
        self._priors = rng.choices(["whole", "degree", "noisy", "flat"], [48, 14, 18, 20])[0]
        # A graph without priors is mostly a small one, which lacks many right entities too.
        sizes = [40, 30, 30] if self._priors == "flat" else [84, 8, 8]
        self._others = rng.choices([1, 0.5, 0.2], sizes)[0]
        self._absent = {iri for iri in sorted(gold) if rng.random() > 0.94 * self._others**0.75}
        self._untranslated = self._gold if rng.random() < 0.15 else frozenset()
        self.top_prior = 1.0 if self._priors == "flat" else kg.top_prior

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kg, name)

    def _seen(self, match: Match) -> Match | None:
        draw = crc32(match.iri.encode(), self._salt) / 2**32
        if match.iri in self._absent or (match.iri not in self._gold and draw > self._others):
            return None
        if match.iri in self._untranslated and not match.languages & ENGLISH:
            return None
        factor = 5 ** (2 * (draw * 1000 % 1) - 1)
        degree, popularity = {
            "whole": (match.degree, match.popularity),
            "degree": (match.degree, 0),
            "noisy": (0, min(self.top_prior, match.prior * factor)),
            "flat": (0, 0),
        }[self._priors]
        return match._replace(degree=degree, popularity=popularity)

    def find(
        self, names: Sequence[str], how: Search = "exact", limit: int = 50, lang: str | None = None
    ) -> list[Sequence[Match]]:
        found = self._kg.find(names, how, limit, lang)
        return [[seen for match in matches if (seen := self._seen(match))] for matches in found]


class Blanked:
    """A view for describing candidates, now and then without text or without triples."""

    def __init__(self, kg: KnowledgeGraph, rng: Random) -> None:
        self._kg = kg
        self._text, self._triples = rng.choices([(1, 1), (0, 1), (1, 0), (0, 0)], [82, 7, 6, 5])[0]
        self.version = f"{kg.version} {self._text} {self._triples}"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kg, name)

    def entities(self, iris: Sequence[str]) -> list[Entity | None]:
        found = self._kg.entities(iris)
        if not self._text:
            found = [entity and replace(entity, descriptions={}, abstracts={}) for entity in found]
        return found if self._triples else [e and replace(e, types=()) for e in found]

    def relations(self, iris: Sequence[str]) -> list[Mapping[Relation, Sequence[str]]]:
        return self._kg.relations(iris) if self._triples else [{} for _ in iris]

    def connections(self, groups: Sequence[Collection[str]]) -> list[list[Triple]]:
        return self._kg.connections(groups) if self._triples else [[] for _ in groups]
