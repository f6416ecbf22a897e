"""Any source, as blocks that workers turn into facts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from io import BufferedReader
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from kg_loaders.facts import Extract
from kg_loaders.profiles import get_profile
from kg_loaders.readers import rdf, wikidata
from kg_loaders.readers.download import download, is_url, remote_size, shown
from kg_loaders.readers.entity_table import Rows, read_table, split_table
from kg_loaders.readers.files import unpacked
from kg_loaders.readers.formats import HEAD_BYTES, TABLE_FORMATS, detect
from kg_loaders.readers.lines import Lines, cut
from kg_loaders.readers.narrowing import narrow
from kg_loaders.readers.obo import split_obo
from kg_loaders.readers.options import ReadOptions

if TYPE_CHECKING:
    import rdflib

Source: TypeAlias = "str | Path | rdflib.Graph"
Block: TypeAlias = Lines | rdf.Statements | rdf.JsonLd | Rows | Extract


def size(source: Source) -> int | None:
    """The bytes that `split` will report, if they are known beforehand."""
    if not isinstance(source, str | PathLike):
        return None
    if is_url(source):
        return remote_size(str(source))
    return Path(source).stat().st_size if Path(source).is_file() else None


def split(
    source: Source, options: ReadOptions, progress: Callable[[int], object]
) -> Iterator[Block]:
    """Cuts a source up, the same way each time, and reports each further stretch of bytes read."""
    if not isinstance(source, str | PathLike):
        from kg_loaders.readers.rdflib_graph import split_graph

        yield from split_graph(source, options)
        return
    if is_url(source):
        path, file = download(str(source)), shown(str(source))
        base = options.base or file
    else:
        path, file = Path(source), str(source)
        base = options.base or path.resolve().as_uri()
    with unpacked(path) as (stream, position):
        content = BufferedReader(stream, HEAD_BYTES)
        format = detect(path, content.peek(1), options.format)
        done = 0
        for block in _blocks(content, format, file, base, options):
            progress(position() - done)
            done = position()
            yield block
        progress(path.stat().st_size - done)


def extract(block: Block, options: ReadOptions) -> Extract:
    """The facts in a block, narrowed as the options ask."""
    profile = get_profile(options.profile)
    match block:
        case Lines(format="wikidata"):
            whole = wikidata.read_dump(block, profile)
        case Lines():
            whole = rdf.read_lines(block, profile, options)
        case rdf.Statements():
            whole = block.read(profile)
        case rdf.JsonLd():
            whole = rdf.read_jsonld(block, profile, options)
        case Rows():
            whole = read_table(block, profile, options)
        case Extract():
            whole = block
    return replace(whole, facts=narrow(whole.facts, options))


def _blocks(
    content: BufferedReader, format: str, file: str, base: str, options: ReadOptions
) -> Iterator[Block]:
    if format == "wikidata":
        return wikidata.split_dump(content, file)
    if format == "entitydata":
        return iter([wikidata.read_document(content, file, get_profile(options.profile))])
    if format in ("obo", "obographs"):
        return split_obo(content, format, file)
    if format in TABLE_FORMATS:
        return split_table(content, file, options)
    if format in rdf.LINE_FORMATS:
        return cut(content, format, file)
    return rdf.split_document(content, format, file, base, options)
