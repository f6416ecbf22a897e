"""Long texts are read in overlapping windows."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from kglink.document import Document, Mention

CORE = 240  # characters whose mentions a window decides
MARGIN = 80  # characters on each side that it only reads
_MENTIONS = 64  # given ones in a window, each of which is compared with all the others


class Window(NamedTuple):
    document: Document
    offset: int  # of the window's text in the whole
    core: range  # in the whole


def split(whole: Document) -> list[Window]:
    length = len(whole.text)
    if length <= CORE + 2 * MARGIN and len(whole.mentions) <= _MENTIONS:
        return [Window(whole, 0, range(length))]
    cuts = [start for start, _ in whole.words] + [length]
    given: dict[int, list[Mention]] = {}
    for mention in whole.mentions:
        given.setdefault(mention.start // CORE, []).append(mention)
    windows = []
    for index, first in enumerate(range(0, length, CORE)):
        mentions = given.get(index, [])
        start = min(first, cuts[bisect_left(cuts, first - MARGIN)])
        end = min(length, first + CORE + MARGIN)
        end = min(end + MARGIN, cuts[bisect_left(cuts, end)])
        end = max([end, *(mention.end for mention in mentions)])
        moved = tuple(_moved(mention, -start) for mention in mentions)
        for at in range(0, len(moved) if whole.given else 1, _MENTIONS):
            part = replace(whole, text=whole.text[start:end], mentions=moved[at : at + _MENTIONS])
            windows.append(Window(part, start, range(first, first + CORE)))
    return windows


def join(whole: Document, windows: Sequence[Window]) -> Document:
    """The whole text with what its windows found, given mentions in their first order."""
    if len(windows) == 1 and windows[0].document.text == whole.text:
        return windows[0].document
    found = [
        _moved(mention, window.offset)
        for window in windows
        for mention in window.document.mentions
        if mention.start + window.offset in window.core
    ]
    if whole.given:
        by_span = {(mention.start, mention.end): mention for mention in found}
        found = [by_span[mention.start, mention.end] for mention in whole.mentions]
    triples = sorted({triple for window in windows for triple in window.document.triples})
    return replace(whole, mentions=tuple(found), triples=tuple(triples))


def _moved(mention: Mention, shift: int) -> Mention:
    return replace(mention, start=mention.start + shift, end=mention.end + shift)
