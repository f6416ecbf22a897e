"""Cuts a file of one record a line into blocks that can be parsed apart."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from kg_loaders.readers.files import MAX_LINE, cut_short, too_long

BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Lines:
    """Whole lines of a file, not yet parsed."""

    format: str
    file: str
    first: int  # the number of the first line, from 1
    data: bytes

    def fault(self, line: int, why: object) -> str:
        """Words a bad line's report. If the file ends inside that line, it is cut short."""
        if not self.data.endswith(b"\n") and line == self.first + self.data.count(b"\n"):
            raise cut_short(self.file, line)
        return f"{self.file}, line {line}: {why}"


def cut(content: BinaryIO, format: str, file: str) -> Iterator[Lines]:
    line = 1
    while data := content.read(BLOCK_BYTES):
        rest = content.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise too_long(file, line + data.count(b"\n"))
        data = (data.removeprefix(BOM_UTF8) if line == 1 else data) + rest
        yield Lines(format, file, line, data)
        line += data.count(b"\n")
