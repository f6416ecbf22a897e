"""Candidates from a graph's index of names, and the queries that are put to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from anyascii import anyascii

from kg_loaders.graph import Search
from kg_loaders.names import without_qualifier
from kglink.batch import Batch, Candidates
from kglink.document import Document

Queries = Iterable[tuple[int, str]]
"""A mention's row, and a name to look up for it."""

_COMPLETIONS = 2
_INVERTED = re.compile(r"([^,\d]+), *([^,\d(]+?)(?:[ ,(]+\d.*)?")
_LAST_WORD = re.compile(r"[^\W\d_]{3,}$")
_JOINED_PREFIX = re.compile("[\u05d0-\u064a]{4}")  # Hebrew and Arabic join particles to a name


class Retriever(Protocol):
    def __call__(self, batch: Batch, /) -> Candidates:
        """Further candidates, each mention's likeliest first. The batch has those found so far."""


def everything(batch: Batch) -> np.ndarray:
    return np.ones(len(batch.mentions), bool)


def as_written(batch: Batch, rows: list[int]) -> Queries:
    return zip(rows, batch.texts[rows], strict=True)


def in_other_forms(batch: Batch, rows: list[int]) -> Queries:
    return ((row, form) for row in rows for form in forms(batch.texts[row]))


def adjusted(batch: Batch, rows: list[int]) -> Queries:
    """Each mention, a word wider or a word narrower at either end."""
    return ((row, name) for row in rows for name in _adjusted(*batch.spans[row]))


def completed(batch: Batch, rows: list[int]) -> Queries:
    """Each mention with the label of a prominent entity that its text names: "army Myanmar"."""
    own, named = batch.candidates, defaultdict[int, dict[int, str]](dict)
    whole = np.flatnonzero(batch.is_whole)
    for i in whole[np.argsort(-own.prior[whole], kind="stable")] if rows else ():
        named[batch.mentions.document[own.mention[i]]].setdefault(own.mention[i], own.iri[i])
    for row in rows:
        others = (iri for other, iri in named[batch.mentions.document[row]].items() if other != row)
        labels = batch.kg.labels([*dict.fromkeys(others)][:_COMPLETIONS])
        yield from ((row, f"{batch.texts[row]} {label}") for label in labels if label)


@dataclass(frozen=True)
class NameSearch:
    how: Search
    limit: int
    mentions: Callable[[Batch], np.ndarray] = everything  # a mask of those to look up
    queries: Callable[[Batch, list[int]], Queries] = as_written
    remote: bool = True  # whether it is worth a request to a graph with no local index
    name: str = ""  # for its candidates' `retriever`, if not `how`

    def __call__(self, batch: Batch) -> Candidates:
        kg, retriever, by_lang = batch.kg, self.name or self.how, defaultdict(list)
        rows = np.flatnonzero(self.mentions(batch)).tolist() if self.remote or kg.indexed else []
        for query in self.queries(batch, rows):
            by_lang[None if kg.indexed else batch.spans[query[0]][0].lang].append(query)
        return Candidates.of(
            (row, match, retriever, name, 0.0)
            for lang, queries in by_lang.items()
            for (row, name), matches in zip(
                queries,
                kg.find([name for _, name in queries], self.how, self.limit, lang),
                strict=True,
            )
            for match in matches
        )


def forms(name: str) -> Iterator[str]:
    """Other ways in which the graph may write the name in a mention."""
    if inverted := _INVERTED.fullmatch(name):  # "Curie, Marie, 1867-1934"
        yield f"{inverted[2]} {inverted[1]}"
    if (short := without_qualifier(name)) != name:
        yield short
    if "-" in name:  # "ESA-Astronauten"
        yield name.rpartition("-")[0]
    yield from (f"The {name}", f"{name}s")
    if word := _LAST_WORD.search(name):  # an ending, or the head of a compound: "Nobelpreisträger"
        shortest = word.start() + max(min(4, len(word[0]) - 1), len(word[0]) // 3, 2)
        yield from (
            name[:end] for end in range(len(name) - 1, max(shortest, len(name) - 12) - 1, -1)
        )
    if _JOINED_PREFIX.match(name):
        yield from (name[1:], name[2:])
    if not name.isascii():
        yield anyascii(name)


def _adjusted(document: Document, start: int, end: int) -> Iterator[str]:
    words = document.words
    if inside := [i for i, (a, b) in enumerate(words) if a < end and start < b]:
        first, last = inside[0], inside[-1]
        for i, j in ((first - 1, last), (first, last + 1), (first + 1, last), (first, last - 1)):
            if 0 <= i <= j < len(words):
                yield document.text[words[i][0] : words[j][1]]
