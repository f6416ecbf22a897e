"""Copies entities from a service into N-Triples, with the labels and classes that they need."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TextIO

from tqdm import tqdm

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.prefixes import expand
from kg_loaders.remote import standing, terms
from kg_loaders.remote.graph import RemoteGraph
from kg_loaders.store.schema import LINKING

_CHUNK = 400
_LABELLED_ONLY = expand("rdf:type"), expand("rdf:Property"), None  # to profiles: never linked
_UNWRITABLE = re.compile(r'[\x00-\x20<>"\\\ud800-\udfff]')

log = logging.getLogger("kglink")


class Absent(KglinkError):
    """The service lacks what was asked for."""


class Crawl:
    def __init__(
        self, kg: RemoteGraph, languages: list[str], output: TextIO, progress: bool
    ) -> None:
        self._kg, self._reader, self._service = kg, kg.reader, kg.reader.service
        self._languages, self._output, self._progress = languages, output, progress
        self._degrees: dict[str, float] = {}
        self._mentioned: set[str] = set()
        self._classes: set[str] = set()

    def run(self, where: str | None, seeds: list[str], hops: int) -> dict[str, float]:
        """Gives the degree of each entity that was copied."""
        known = standing.degrees(self._reader, seeds)
        ends = self._reader.ask("whole", (iri for iri, _ in known.values()), self._whole, 50)
        if unknown := [seed for seed in seeds if seed not in known or not ends[known[seed][0]]]:
            raise Absent(
                f"{self._kg.source} has no entity {', '.join(unknown[:5])}. Check the seeds."
            )
        frontier = {*seeds, *(self._fitting(where) if where else ())}
        for hop in range(hops + 1):
            frontier = self._copy_entities(frontier, f"Hop {hop}" if hop else "Entities")
        if not self._degrees:
            raise Absent(f"No entity at {self._kg.source} fits the pattern, so nothing was stored.")
        self._copy_hierarchy()
        self._copy_labels()
        return self._degrees

    def _fitting(self, where: str) -> Iterator[str]:
        def page() -> list[tuple[str, str]]:
            pattern = f"SELECT ?entity {{ {where}\nFILTER(isIRI(?entity)) }}"
            rows = self._service.endpoint.page("?entity", pattern, after)
            return [(row["key"].value, row["entity"].value) for row in rows]

        after = ""
        with tqdm(desc="Listing", unit=" entities", disable=not self._progress) as bar:
            while rows := self._kg.cache.answer(f"page {after}", page):
                yield from (iri for _, iri in rows)
                after = rows[-1][0]
                bar.update(len(rows))

    def _copy_entities(self, iris: set[str], title: str) -> set[str]:
        """Gives the entities that these point at and that are not yet copied."""
        if bad := sorted(iri for iri in iris if not terms.is_writable(iri)):
            log.warning(
                "Left out %d entities whose IRIs are invalid, such as %r.", len(bad), bad[0]
            )
        reached: set[str] = set()
        for chunk in self._chunks(iris, title):
            new = {
                i: n
                for i, n in standing.degrees(self._reader, chunk).values()
                if i not in self._degrees
            }
            self._degrees |= new
            for statements in self._reader.ask("whole", new, self._whole, 50).values():
                self._write(statements)
                for _, role, predicate, target, _ in self._service.profile.facts(statements):
                    if role in LINKING or role is Role.VALUE:
                        self._mentioned.add(predicate)
                    if role in LINKING:
                        self._mentioned.add(target)
                        (reached if role is Role.EDGE else self._classes).add(target)
        return reached - self._degrees.keys()

    def _whole(self, batch: list[str]) -> str:
        values = f"VALUES ?e {{ {terms.iris(batch)} }}"
        moves = self._service.predicates("redirect", "merged")
        moved = (f"{values} ?s <{p}> ?e BIND(<{p}> AS ?p)" for p in moves)
        own = f"{self._reader.outgoing(batch)} {terms.in_languages(self._languages)}"
        return terms.union([own, *moved])

    def _copy_hierarchy(self) -> None:
        def above(batch: list[str]) -> str:
            return self._service.statements(batch, self._service.predicates("superclass"))

        seen: set[str] = set()
        while (level := self._classes - seen) and self._service.predicates("superclass"):
            seen |= level
            for statements in self._asked("above", level, above, "Classes").values():
                self._write(statements)
                self._classes.update(target for _, _, target, tag in statements if tag is None)

    def _copy_labels(self) -> None:
        others = (self._mentioned | self._classes) - self._degrees.keys()
        subjects = {iri: self._service.described_at(iri) for iri in sorted(others)}
        found = self._asked(
            "labels",
            set(subjects.values()),
            lambda b: self._reader.naming(b, self._languages),
            "Labels",
        )
        for iri, subject in subjects.items():
            if labels := [(iri, *rest) for _, *rest in found[subject]]:
                self._write([*labels, (iri, *_LABELLED_ONLY)])

    def _asked(
        self, question: str, iris: set[str], pattern: Callable[[list[str]], str], title: str
    ) -> dict[str, list[Any]]:
        parts = (self._reader.ask(question, c, pattern, _CHUNK) for c in self._chunks(iris, title))
        return {iri: statements for part in parts for iri, statements in part.items()}

    def _chunks(self, iris: Collection[str], title: str) -> Iterator[list[str]]:
        ordered, shown = sorted(iris), self._progress and iris
        with tqdm(
            desc=title, total=len(ordered), unit=" IRIs", disable=not shown, leave=False
        ) as bar:
            for first in range(0, len(ordered), _CHUNK):
                yield (chunk := ordered[first : first + _CHUNK])
                bar.update(len(chunk))

    def _write(self, statements: Iterable[Any]) -> None:
        for subject, predicate, value, tag in statements:
            if tag is None:
                term = _iri(value)
            else:
                term = terms.literal(value) + (f"^^{_iri(tag)}" if ":" in tag else tag)
            self._output.write(f"{_iri(subject)} {_iri(predicate)} {term} .\n")


def _iri(iri: str) -> str:
    """An invalid IRI spoils only its own line, which the load reports."""
    return "<" + _UNWRITABLE.sub(lambda found: rf"\u{ord(found[0]):04X}", iri) + ">"
