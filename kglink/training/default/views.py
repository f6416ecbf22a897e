"""A graph with parts hidden, so that a ranker leans on nothing that another graph may lack."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any
from zlib import crc32

from kg_loaders.graph import Entity, KnowledgeGraph, Match, Relation, Search, Triple
from kg_loaders.names import ENGLISH

_ABSENT = 0.22  # of the right entities
_WITHOUT_TERMS = 0.5  # most graphs have names alone
_NAMESAKES = 0.6  # of the wrong ones that are spelt like a mention stay, however small the graph
_FEW = 3  # a search for no more is not for the mention as it stands


class Degraded:
    """Each view draws what to hide: right entities, wrong ones, priors, names, texts, triples."""

    def __init__(
        self, kg: KnowledgeGraph, gold: Collection[str], terms: Collection[str], rng: Random
    ) -> None:
        """`gold` are the right entities, and `terms` those of them that are common nouns."""
        self._kg, self._gold, self._salt = kg, frozenset(gold), rng.randrange(2**32)
        self._priors = rng.choices(["whole", "degree", "noisy", "flat"], [58, 10, 12, 20])[0]
        # A graph without priors is mostly a small one, in which few names are alike by chance.
        sizes = [20, 20, 60] if self._priors == "flat" else [90, 5, 5]
        self._others = rng.choices([1, 0.3, 0.03], sizes)[0]
        self._absent = {iri for iri in sorted(gold) if rng.random() < _ABSENT * self._others**0.2}
        self._absent |= {iri for iri in sorted(terms) if rng.random() < _WITHOUT_TERMS}
        self._untranslated = self._gold if rng.random() < 0.2 else frozenset()
        shares = [(1.0, 1.0), (0.5, 0.5), (0, 1), (1, 0), (0, 0)]  # keep texts, and triples
        self._texts, self._triples = rng.choices(shares, [56, 16, 15, 5, 8])[0]
        self.top_prior = 1.0 if self._priors == "flat" else kg.top_prior
        self.version = (
            kg.version if self._texts == self._triples == 1 else f"{kg.version} {self._salt}"
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kg, name)

    def find(
        self, names: Sequence[str], how: Search = "exact", limit: int = 50, lang: str | None = None
    ) -> list[Sequence[Match]]:
        found = self._kg.find(names, how, limit, lang)
        share = max(self._others, _NAMESAKES * (how == "exact" and limit > _FEW))
        return [[seen for m in matches if (seen := self._seen(m, share))] for matches in found]

    def entities(self, iris: Sequence[str]) -> list[Entity | None]:
        return [entity and self._described(entity) for entity in self._kg.entities(iris)]

    def relations(self, iris: Sequence[str]) -> list[Mapping[Relation, Sequence[str]]]:
        found = zip(iris, self._kg.relations(iris), strict=True)
        return [relations if self._has_triples(iri) else {} for iri, relations in found]

    def connections(self, groups: Sequence[Collection[str]]) -> list[list[Triple]]:
        return self._kg.connections([[*filter(self._has_triples, group)] for group in groups])

    def _draw(self, iri: str, purpose: int) -> float:
        return crc32(iri.encode(), self._salt) * 1009**purpose / 2**32 % 1

    def _has_triples(self, iri: str) -> bool:
        return self._draw(iri, 2) < self._triples

    def _described(self, entity: Entity) -> Entity:
        if self._draw(entity.iri, 2) >= self._texts:
            entity = replace(entity, descriptions={}, abstracts={})
        return entity if self._has_triples(entity.iri) else replace(entity, types=())

    def _seen(self, match: Match, share: float) -> Match | None:
        iri = match.iri
        if iri in self._absent or (iri not in self._gold and self._draw(iri, 0) > share):
            return None
        if iri in self._untranslated and not match.languages & ENGLISH:
            return None
        if self._priors == "whole":
            return match
        noisy = min(self.top_prior, match.prior * 5 ** (2 * self._draw(iri, 1) - 1))
        degree, popularity = {"degree": (match.degree, 0), "noisy": (0, noisy), "flat": (0, 0)}[
            self._priors
        ]
        return match._replace(degree=degree, popularity=popularity)
