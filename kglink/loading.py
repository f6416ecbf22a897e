"""Builds and changes stores, and teaches them how people write their entities."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from kg_loaders import load as stores
from kg_loaders.errors import KglinkError
from kg_loaders.graph import NameKind
from kg_loaders.readers.anchors import anchor_counts, has_anchor_counts
from kg_loaders.readers.ids import DEFAULT_BASE, to_iri
from kg_loaders.store import Store
from kg_loaders.store.anchors import Anchor
from kg_loaders.store.manifest import Location
from kg_loaders.store.snapshot import Snapshot
from kglink.candidates.known import place
from kglink.document import Document, Span
from kglink.evaluation.align import find_name, name_keys
from kglink.evaluation.gold import Example, read_gold

Files = Location | Iterable[Location] | None

_UNLINKED_WORDS = 4  # of the names that are noted as left unlinked
_CELL_WORDS = 30

log = logging.getLogger("kglink")


def load(kg: Location, *sources: Any, links: Files = None, **options: Any) -> Store:
    """Builds the store `kg`, a name or a path, from files, URLs and rdflib graphs.

    `links` are files of gold links, of corrected output or of anchor counts, from which the store
    learns how its entities are written. `kg_loaders.load.load` has the other options.
    """
    return stores.load(kg, *sources, anchors=_read(links), **options)


def add(kg: Location, *sources: Any, links: Files = None, **options: Any) -> Store:
    """Inserts or updates entities, and learns from `links`. It takes the options of `load`."""
    return stores.add(kg, *sources, anchors=_read(links), **options)


def _read(links: Files) -> stores.AnchorSource | None:
    """The files are read at once, so that a fault in one shows before a long load."""
    paths = [links] if isinstance(links, str | os.PathLike) else [*(links or ())]
    counted: Counter[tuple[str, str]] = Counter()
    gold: list[list[Example]] = []
    for path in (Path(name).expanduser() for name in paths):
        if not has_anchor_counts(path):
            gold.append(read_gold(path))
            continue
        for text, iri, count in anchor_counts(path):
            counted[text, iri] += count  # type: ignore[assignment]
    return partial(_anchors, counted, gold) if paths else None


def _anchors(
    counted: Counter[tuple[str, str]], gold: Sequence[Sequence[Example]], store: Snapshot
) -> dict[Anchor, float]:
    """Where two files judge the same place, the later one counts."""
    named = {iri for _, iri in counted} | {k.iri for own in gold for e in own for k in e.links}
    iris = {name: _in_store(name, store) for name in named}
    if absent := sorted(name for name, iri in iris.items() if not iri):
        if len(absent) == len(named):
            raise KglinkError(
                f"The store has none of the linked entities, such as {absent[0]}, so nothing was "
                "changed. Give IRIs as `kglink link` prints them."
            )
        message = "Links to entities that the store lacks are left out: %d, such as %s."
        log.warning(message, len(absent), absent[0])
    anchors: Counter[Anchor] = Counter()
    for (text, name), count in counted.items():
        if iris[name] and count:
            anchors[Anchor(text, iris[name])] += count
    judged: dict[int, set[Anchor]] = {}
    for examples in gold:
        own: dict[int, set[Anchor]] = {}
        for anchor in (a for example in examples for a in _judged(example, iris, store)):
            own.setdefault(anchor.place, set()).add(anchor)
        judged |= own
    return {**anchors, **{anchor: 1 for own in judged.values() for anchor in own}}


def _in_store(name: str, store: Snapshot) -> str:
    based = to_iri(name.removeprefix(DEFAULT_BASE), store.manifest.options.get("base"))
    return next((store.resolve(iri) for iri in (name, based) if store.place(iri)), "")


def _judged(example: Example, iris: dict[str, str], store: Snapshot) -> Iterator[Anchor]:
    """A text's links, its NIL names, and if it is complete, the names that it passes over."""
    text, document = example.text, Document(example.text)
    spans: list[tuple[Span, str]] = [(span, "") for span in example.nil]
    taken, is_complete = [*example.unknown], example.complete
    for link in example.links:
        span = (link.start, link.end) if link.start is not None and link.end else None
        if not span and (entity := store.entity(iris[link.iri])):
            is_cell = len(example.links) == 1 and 0 < len(document.words) <= _CELL_WORDS
            whole = len(text) - len(text.lstrip()), len(text.rstrip())
            is_cell = is_cell and not text.rstrip().endswith("?")
            span = find_name(text, name_keys(entity), taken) or (whole if is_cell else None)
        is_complete = is_complete and bool(span)
        taken += [span] if span else []
        spans += [(span, iris[link.iri])] if span and iris[link.iri] else []
    if is_complete:
        spans += [(span, "") for span in _names(document, taken, store)]
    return (Anchor(text[start:end], iri, place(text, start, end)) for (start, end), iri in spans)


def _names(document: Document, taken: Sequence[Span], store: Snapshot) -> Iterator[Span]:
    words, is_taken = document.words, bytearray(len(document.text))
    for start, end in taken:
        is_taken[start:end] = b"\1" * (end - start)
    runs = ((s, end) for i, (s, _) in enumerate(words) for _, end in words[i : i + _UNLINKED_WORDS])
    free = [(start, end) for start, end in runs if not any(is_taken[start:end])]
    found = store.search.exact([document.text[start:end] for start, end in free], 1)
    for span, matches in zip(free, found, strict=True):
        is_name = matches and matches[0].kind < NameKind.PART
        if is_name or document.text[slice(*span)].istitle():
            yield span
    if not taken and words:
        yield words[0][0], words[-1][1]
