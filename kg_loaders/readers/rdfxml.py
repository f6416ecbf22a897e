"""Checks RDF/XML on its way to Oxigraph, which notices neither a lost end nor an entity bomb."""

import io
import re
from xml.parsers import expat

from kg_loaders.errors import KglinkError
from kg_loaders.readers.files import SAVE_AS_UTF8, decoded

MAX_ENTITY = 10_000
_DECLARATION = re.compile(r"""\A<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)["'][^>]*>""")


class CheckedXml:
    def __init__(self, content: io.BufferedReader, file: str) -> None:
        self._file = file
        self._text = decoded(content)
        if declared := _DECLARATION.match(content.peek(200)[:200].decode("latin-1")):
            try:
                self._text.reconfigure(encoding=declared[1])
            except LookupError:
                raise KglinkError(f"{file} has an unknown encoding. {SAVE_AS_UTF8}") from None
        self._sizes: dict[str, int] = {}
        self._checker = expat.ParserCreate()
        self._checker.EntityDeclHandler = self._measure
        self._started = self._ended = False

    def read(self, size: int) -> str:
        text = self._text.read(size)
        if not self._started:
            self._started = True
            text = _DECLARATION.sub(" ", text)  # Oxigraph gets UTF-8, whatever that says
        if not self._ended:
            self._ended = not text
            self._checker.Parse(text, self._ended)
        return text

    def _measure(self, name: str, _parameter: bool, value: str | None, *_source: object) -> None:
        if value is None:
            raise KglinkError(
                f"{self._file} takes the XML entity {name} from another file, which kglink does "
                "not open. Write its text in place."
            )
        nested = re.findall(r"&([^&;]+);", value)
        self._sizes[name] = len(value) + sum(self._sizes.get(other, 0) for other in nested)
        if self._sizes[name] > MAX_ENTITY:
            raise KglinkError(
                f"{self._file}: the XML entity {name} has over {MAX_ENTITY:,} characters. "
                "Write its text in place."
            )
