"""Keeps deeply nested triple terms from Oxigraph, whose stack they would overflow."""

import re
from typing import Protocol

MAX_NESTING = 1000
TOO_DEEP = f"triple terms are nested over {MAX_NESTING:,} deep"


class Readable(Protocol):
    def read(self, size: int, /) -> str: ...


class Shallow:
    """Passes on a text unless too many matches of `opener` follow with no `closer` between."""

    def __init__(self, text: Readable, opener: str, closer: str) -> None:
        self._text, self._opener, self._closer = text, re.compile(opener), re.compile(closer)
        self._depth = 0

    def read(self, size: int) -> str:
        text = self._text.read(size)
        if self._depth or self._opener.search(text):
            depths = [len(self._opener.findall(run)) for run in self._closer.split(text)]
            depths[0] += self._depth
            if max(depths) > MAX_NESTING:
                raise SyntaxError(TOO_DEEP)
            self._depth = depths[-1]
        return text
