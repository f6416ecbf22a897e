"""Any source, as blocks that workers turn into facts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

from kg_loaders.facts import Extract
from kg_loaders.profiles import get_profile
from kg_loaders.readers import rdf, wikidata
from kg_loaders.readers.files import Progress, unpacked
from kg_loaders.readers.formats import detect
from kg_loaders.readers.lines import Lines, cut
from kg_loaders.readers.narrowing import narrow
from kg_loaders.readers.options import ReadOptions

if TYPE_CHECKING:
    import rdflib

Source: TypeAlias = "str | Path | rdflib.Graph"
Block: TypeAlias = Lines | Extract  # what cannot be cut at line ends is parsed as it is split


def size(source: Source) -> int | None:
    """The bytes that `split` will report, if they are known beforehand."""
    if isinstance(source, str | Path) and Path(source).is_file():
        return Path(source).stat().st_size
    return None


def split(source: Source, options: ReadOptions, progress: Progress) -> Iterator[Block]:
    """Cuts a source up, the same way each time, and reports each further stretch of bytes read."""
    path = Path(source)
    format = detect(path, options.format)
    with unpacked(path) as (content, position):
        done = 0
        for block in _blocks(content, format, path, options):
            progress(position() - done)
            done = position()
            yield block
        progress(path.stat().st_size - done)


def extract(block: Block, options: ReadOptions) -> Extract:
    """The facts in a block, narrowed as the options ask."""
    if isinstance(block, Extract):
        whole = block
    elif block.format == "wikidata":
        whole = wikidata.read_dump(block, get_profile(options.profile))
    else:
        whole = rdf.read_lines(block, get_profile(options.profile), options)
    return replace(whole, facts=narrow(whole.facts, options))


def _blocks(content: BinaryIO, format: str, path: Path, options: ReadOptions) -> Iterator[Block]:
    file, profile = str(path), get_profile(options.profile)
    if format == "wikidata":
        yield from wikidata.split_dump(content, file)
    elif format == "entitydata":
        yield wikidata.read_document(content, file, profile)
    elif format in rdf.LINE_FORMATS:
        yield from cut(content, format, file)
    else:
        base = options.base or path.resolve().as_uri()
        yield from rdf.read_document(content, format, file, base, profile, options)
