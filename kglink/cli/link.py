"""`kglink link`"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kglink.cli.files import output_stream
from kglink.cli.options import (
    concepts_option,
    device_option,
    kg_option,
    progress_option,
    ranker_option,
    threshold_option,
)
from kglink.cli.outputs import WRITERS, Linked, printable

if TYPE_CHECKING:
    from kglink.cli.inputs import Item
    from kglink.linker import Linker

_SUFFIXES = {
    "jsonl": ("", ".jsonl", ".ndjson", ".json"),
    "table": (".txt",),
    "csv": (".csv",),
    "tsv": (".tsv",),
    "nif": (".ttl", ".nif"),
}


def _language(_: click.Context, __: click.Parameter, tag: str | None) -> str | None:
    if tag and not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", tag):
        raise click.BadParameter("give one language's tag, such as de or pt-BR.")
    return tag


@click.command()
@click.argument("arguments", nargs=-1, metavar="[TEXT | PATH...]")
@kg_option
@click.option("-i", "--input", "source", metavar="FILE", help="Lines of text, JSONL, CSV or XLSX.")
@click.option(
    "--documents",
    is_flag=True,
    help="Link each PATH: a text, Markdown or HTML file, or a folder of them.",
)
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: standard output]")
@click.option(
    "--format",
    type=click.Choice(list(WRITERS)),
    help="[default: by the output's extension; table on a terminal; else jsonl]",
)
@click.option("--column", metavar="NAME", help="The column to link.  [default: text]")
@click.option(
    "--context", multiple=True, metavar="NAME", help="A column that is evidence only. Repeatable."
)
@click.option("--whole", is_flag=True, help="Each text is one name, as in a table's cell.")
@ranker_option
@click.option(
    "--lang",
    metavar="TAG",
    callback=_language,
    help="The language of texts that give none, such as de.",
)
@threshold_option
@click.option(
    "--types", multiple=True, metavar="IRI", help="Link only instances of a class. Repeatable."
)
@click.option("--where", metavar="PATTERN", help="Link only a ?entity that fits this SPARQL.")
@click.option(
    "--top-k",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    metavar="N",
    help="Candidates to keep for each link.",
)
@concepts_option
@click.option("--unlinked", is_flag=True, help="Also report the names that the graph lacks.")
@click.option("--entities", is_flag=True, help="Write a row for each entity, not for each link.")
@click.option("--explain", is_flag=True, help="Say why each link was chosen.")
@device_option
@click.option(
    "--workers",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    metavar="N",
    help="Processes that link.",
)
@progress_option
def link(
    arguments: tuple[str, ...],
    documents: bool,
    kg: str,
    source: str | None,
    output: str,
    format: str | None,
    column: str | None,
    context: tuple[str, ...],
    whole: bool,
    ranker: str,
    device: str,
    progress: bool,
    **options: Any,
) -> None:
    """Link the names in a text, a file, documents or standard input.

    \b
    Examples:
      kglink link "Wo wurde Marie Curie geboren?" --kg demo
      kglink link "Washington" --kg demo --types wd:Q5 --explain
      cat questions.txt | kglink link --kg wikidata > links.jsonl
      kglink link --kg wikidata -i cities.csv --column city --whole \\
          --context country -o linked.csv
      kglink link --kg wikidata --documents articles/ --entities -o about.csv
    """
    format = format or _usual_format(output)
    if documents and (not arguments or source or column or context or whole):
        raise click.UsageError("Give --documents some files or folders, and no table's options.")
    if not documents and len(arguments) > 1:
        advice = "Put the TEXT in quotes, or add --documents to link files."
        raise click.UsageError(f"{advice} Got unexpected arguments ({' '.join(arguments[1:])}).")
    text = arguments[0] if arguments and not documents else None
    text, source = (None, "-") if text == "-" and source is None else (text, source)
    if text is not None and (source or column or context):
        raise click.UsageError("Give either TEXT, or --input with its --column and --context.")
    if text and Path(text).suffix and os.path.isfile(text):  # noqa: PTH113 - it never raises
        raise click.UsageError(
            f"{text} is a file. To link its texts, write --input {text}. "
            f"If it is one document, write --documents {text}."
        )
    if not arguments and source is None and sys.stdin.isatty():
        raise click.UsageError("Give a TEXT, name a file with --input, or pipe texts in.")
    if options["explain"] and (format == "nif" or not options["top_k"]):
        raise click.UsageError(
            "--explain needs a --top-k of 1 or more, and a format other than nif."
        )
    if options["entities"] and (format == "nif" or options["explain"]):
        raise click.UsageError("--entities goes with neither --explain nor the format nif.")

    from tqdm import tqdm

    from kglink.cli.documents import document_files, read_documents
    from kglink.cli.inputs import Layout, read_items
    from kglink.linker import Linker

    layout = Layout(column, context, whole)
    files, unread = [*document_files(arguments)] if documents else [], list[str]()

    def report(problem: str) -> None:
        unread.append(problem)
        tqdm.write(f"Skipped: {printable(problem)}", sys.stderr)

    items = read_items(source or "-", layout) if text is None else [layout.item({"text": text})]
    items = read_documents(files, report) if documents else items
    inputs = [kg, source if source and source != "-" else "/dev/stdin", *map(str, files)]
    with output_stream(output, inputs) as stream:
        linker = Linker(kg, ranker, device)
        quiet = not progress or text is not None or stream.isatty()
        shown = partial(tqdm, unit=" texts", delay=1, disable=quiet)
        total = len(files) or None
        if source and output != "-" and Path(source).expanduser().is_file():
            # A bad row near the end would cost all the work before it.
            total = sum(1 for _ in shown(read_items(source, layout), "Checking", leave=False))
        WRITERS[format](shown(_linked(linker, items, **options), "Linking", total), stream)
    if unread:
        raise click.ClickException(f"{len(unread)} of the {len(files)} files could not be read.")


def _linked(
    linker: "Linker",
    items: Iterable["Item"],
    workers: int,
    explain: bool,
    entities: bool,
    **options: Any,
) -> Iterator[Linked]:
    ahead, behind = tee(items)
    records = (item.record for item in ahead)
    if workers > 1:
        from kglink.cli.workers import link_in_processes

        results = link_in_processes(linker, records, workers, **options)
    else:
        results = linker.link_many(records, **options)
    for result, item in zip(results, behind, strict=True):
        explanations = [repr(link.explain()) for link in result if explain]
        yield Linked(item.cells, result, explanations, entities)


def _usual_format(output: str) -> str:
    if output == "-":
        return "table" if sys.stdout.isatty() else "jsonl"
    for format, suffixes in _SUFFIXES.items():
        if Path(output).suffix.lower() in suffixes:
            return format
    raise click.UsageError(f"Name {output} .jsonl, .csv, .tsv or .ttl, or give its --format.")
