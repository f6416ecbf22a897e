"""Asks a service about entities in batches, and keeps the answers entity by entity."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from kg_loaders.facts import Fact, Role
from kg_loaders.names import in_language
from kg_loaders.profiles import Statement
from kg_loaders.remote import terms
from kg_loaders.remote.cache import Cache
from kg_loaders.remote.results import Row
from kg_loaders.remote.services.plain import Service

INCOMING = 25  # triples that are read of those that point at an entity
_LONGEST_CHAIN = 5  # of redirects


class Reader:
    def __init__(self, service: Service, cache: Cache) -> None:
        self.service, self._cache = service, cache

    def ask(
        self, question: str, iris: Iterable[str], pattern: Callable[[list[str]], str], size: int
    ) -> dict[str, list[Any]]:
        """The triples `?s ?p ?o` and counts `?n` that concern each `?e`, an IRI or a spelling."""

        def fetch(missing: list[str]) -> Iterator[dict[str, list[Any]]]:
            for batch, rows in self.service.endpoint.batches(
                "?e ?s ?p ?o ?n", pattern, missing, size
            ):
                found: dict[str, set[Statement]] = defaultdict(set)
                for row in rows:
                    found[row["e"].value].update(_statements(row))
                yield {iri: sorted(found[iri], key=str) for iri in batch}

        wanted = dict.fromkeys(iris)
        askable = (
            item for item in wanted if isinstance(item, terms.Spelling) or terms.is_writable(item)
        )
        found = self._cache.answers(question, askable, fetch)
        return {iri: found.get(iri, []) for iri in wanted}

    def records(self, iris: Iterable[str]) -> dict[str, tuple[str, list[Fact]]]:
        """Where each IRI's redirects end, with the facts from it and some of those to it."""

        def incoming(iri: str) -> str:
            # Filtering first could take the service through millions of a hub's triples.
            some = f"SELECT ?s ?p {{ ?s ?p <{iri}> }} LIMIT {10 * INCOMING}"
            telling = f"{{ {some} }} {self.service.telling()}"
            return f"SELECT (<{iri}> AS ?e) ?s ?p {{ {telling} }} LIMIT {INCOMING}"

        def pattern(batch: list[str]) -> str:
            return terms.union([self.outgoing(batch), *map(incoming, batch)])

        found = self.following("record", iris, pattern, 40)
        return {iri: (final, self.facts(statements)) for iri, (final, statements) in found.items()}

    def outgoing(self, subjects: list[str]) -> str:
        return f"VALUES ?e {{ {terms.iris(subjects)} }} ?e ?p ?o {self.service.telling()}"

    def naming(self, subjects: list[str], languages: Iterable[str]) -> str:
        """A pattern for labels in those languages and in none, or else in all."""
        labels = self.service.statements(subjects, self.service.predicates("label"))
        return f"{labels} {terms.in_languages(languages)}"

    def labels(self, iris: Iterable[str], lang: str | None) -> dict[str, str | None]:
        base = terms.language(lang)
        subjects = {iri: self.service.described_at(iri) for iri in iris}
        found = self.ask(
            f"label {base}", subjects.values(), lambda batch: self.naming(batch, (base, "en")), 800
        )

        def label(subject: str) -> str | None:
            facts = reversed(self.facts(found[subject]))
            return in_language({tag: v for _, role, _, v, tag in facts if role is Role.LABEL}, lang)

        return {iri: label(subject) for iri, subject in subjects.items()}

    def hierarchy(self, classes: Iterable[str]) -> dict[str, list[Any]]:
        """For each class, a triple to each of the classes above it, however far."""
        if not (above := self.service.predicates("superclass")):
            return {iri: [] for iri in classes}

        def pattern(batch: list[str]) -> str:
            return terms.union(
                f"SELECT (<{iri}> AS ?e) (<{p}> AS ?p) ?o {{ <{iri}> <{p}>+ ?o }}"
                for iri in batch
                for p in above
            )

        return self.ask("hierarchy", classes, pattern, 25)

    def facts(self, statements: Iterable[Any]) -> list[Fact]:
        return self.service.profile.facts(s for s in statements if s[1])

    def following(
        self, question: str, iris: Iterable[str], pattern: Callable[[list[str]], str], size: int
    ) -> dict[str, tuple[str, list[Any]]]:
        """As `ask`, after redirects. An IRI whose redirects never end stays itself."""
        pending = {iri: iri for iri in iris}
        first = found = self.ask(question, pending, pattern, size)
        ends: dict[str, tuple[str, list[Any]]] = {}
        for _ in range(_LONGEST_CHAIN):
            targets = {iri: self._target(iri, statements) for iri, statements in found.items()}
            ends |= {iri: (at, found[at]) for iri, at in pending.items() if not targets[at]}
            pending = {iri: target for iri, at in pending.items() if (target := targets[at])}
            found = self.ask(question, pending.values(), pattern, size)
        return {iri: ends.get(iri, (iri, statements)) for iri, statements in first.items()}

    def _target(self, iri: str, statements: list[Any]) -> str | None:
        moves = self.service.profile.rules(iri).predicates
        own = (s for s in statements if s[0] == iri and moves[s[1]] in ("redirect", "merged"))
        targets = (to for _, role, _, to, _ in self.facts(own) if role is Role.REDIRECT)
        return next((target for target in targets if target != iri), None)


def _statements(row: Row) -> Iterator[Statement]:
    """`?e` stands in for a missing subject or object. A count has no predicate."""
    subject = row.get("s", row["e"]).value
    if "n" in row:
        yield subject, "", row["n"].value, ""
    if "o" in row:
        yield subject, row["p"].value, *row["o"]
    elif "s" in row:
        yield subject, row["p"].value, row["e"].value, None
