"""The text of a document's file: plain text, Markdown or HTML."""

import re
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader, BytesIO
from pathlib import Path

from kg_loaders.errors import KglinkError
from kg_loaders.readers.files import suffix, text_lines, unpacked
from kglink.cli.inputs import Item
from kglink.records import to_document

_HTML, _MARKDOWN = (".html", ".htm", ".xhtml"), (".md", ".markdown")
_SUFFIXES = (".txt", ".text", *_MARKDOWN, *_HTML)
_UNSEEN = ("script", "style", "template", "noscript", "svg", "nav")
_BLOCKS = re.compile(
    "p|div|br|hr|li|dd|dt|t[dhr]|h[1-6]|pre|title|caption|figcaption|blockquote|address|option"
    "|section|article|aside|header|footer|main|button"
)
_LARGEST = 50 << 20
_BREAK = "\u2029"


def document_files(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Each file, and in each folder, at any depth, the files of those kinds that are not hidden."""
    for path in (Path(name).expanduser() for name in paths):
        if not path.is_dir():
            yield path
            continue
        files = [file for file in sorted(path.rglob("*")) if suffix(file) in _SUFFIXES]
        shown = (f for f in files if not any(p.startswith(".") for p in f.relative_to(path).parts))
        if not (found := [file for file in shown if not file.is_dir()]):
            raise KglinkError(f"{path} has no {', '.join(_SUFFIXES)} file. Name another folder.")
        yield from found


def read_documents(files: Iterable[Path], report: Callable[[str], None]) -> Iterator[Item]:
    """A file that cannot be read is reported, and the rest go on."""
    for path in files:
        try:
            record = {"id": str(path), "text": read_document(path)}
            to_document(record)
        except (KglinkError, OSError) as error:
            report(str(error) if str(path) in str(error) else f"{path}: {error}")
        else:
            yield Item(record, {"file": str(path)})


def read_document(path: Path) -> str:
    """Plain text comes back as it is. Of markup, only the words do, a paragraph for each block."""
    with unpacked(path) as (content, _):
        data = content.read(_LARGEST + 1)
    if len(data) > _LARGEST:
        raise KglinkError(f"{path} has over {_LARGEST >> 20} MB. Split it.")
    if data.startswith((b"%PDF", b"PK\3\4", b"{\\rtf")):
        raise KglinkError(f"{path} is not text, Markdown or HTML. Save it as one of those.")
    if suffix(path) in _HTML:
        return _visible(data)
    text = "".join(text_lines(BufferedReader(BytesIO(data)), str(path)))
    if suffix(path) not in _MARKDOWN:
        return text
    from markdown_it import MarkdownIt

    return _visible(MarkdownIt().enable("table").render(text))


def _visible(html: str | bytes) -> str:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(html, "html.parser")
    for element in page.find_all(_UNSEEN):
        element.extract()
    for element in page.find_all(lambda tag: bool(_BLOCKS.fullmatch(tag.name))):
        element.insert(0, _BREAK)
        element.append(_BREAK)
    paragraphs = (" ".join(block.split()) for block in page.get_text().split(_BREAK))
    return "\n\n".join(filter(None, paragraphs))
