"""The commands that build, change and describe a store."""

import json
from collections.abc import Callable
from typing import Any

import click

from kglink.cli.options import languages_option, profile_option, progress_option
from kglink.cli.outputs import printable


def _columns(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as MEANING=HEADER, such as 'label=Product name'.")
    return dict(pair.split("=", 1) for pair in pairs)


def _repeatable(flag: str, name: str, help: str, metavar: str = "IRI", **more: Any) -> Callable:
    return click.option(
        flag, name, multiple=True, metavar=metavar, help=f"{help} Repeatable.", **more
    )


_SOURCE_OPTIONS = [
    profile_option,
    languages_option,
    click.option("--popularity", metavar="CSV", help="Rows of an id or IRI and a count."),
    _repeatable("--links", "links", "Learn from gold, corrections or anchor counts.", "FILE"),
    _repeatable("--predicate", "predicates", "Keep only edges and values with this predicate."),
    _repeatable("--graph", "graphs", "Keep only this named graph."),
    _repeatable(
        "--column", "columns", "Map a table's column.", "MEANING=HEADER", callback=_columns
    ),
    click.option("--base", metavar="IRI", help="Goes before bare ids and relative IRIs."),
    click.option("--format", metavar="FORMAT", help="Such as turtle or csv.  [default: detected]"),
    click.option(
        "--workers", type=click.IntRange(1), metavar="N", help="[default: one for each core]"
    ),
    progress_option,
]


def _source_options(command: Callable) -> Callable:
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command


def report(store: Any) -> None:
    count = len(store)
    click.echo(f"{store.source} has {count:,} {'entity' if count == 1 else 'entities'}.")
    for line in _left_out(store.snapshot().manifest.history[-1]):
        click.echo(line, err=True)


def _left_out(event: dict[str, Any]) -> list[str]:
    return [f"  Left out: {n:,} that {why}." for why, n in event.get("left_out", {}).items()]


@click.command()
@click.argument("kg")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@_repeatable("--class", "classes", "Keep only instances of this class and its subclasses.")
@_source_options
def load(kg: str, sources: tuple[str, ...], **options: Any) -> None:
    """Build a store from dumps, RDF files or tables.

    KG is a name or a folder, and each SOURCE a path or a URL. An earlier store answers until the
    new one is whole. After an interruption, the same command resumes.

    \b
    Examples:
      kglink load products products.csv --column "label=Product name"
      kglink load wikidata latest-all.json.gz --lang en,de --popularity qrank.csv.gz
      kglink load people latest-all.json.gz --class wd:Q5
    """
    from kglink.loading import load

    report(load(kg, *sources, **options))


@click.command()
@click.argument("kg")
@click.argument("sources", nargs=-1, metavar="SOURCE...")
@_source_options
def add(kg: str, sources: tuple[str, ...], **options: Any) -> None:
    """Insert or update entities in a store.

    They link at once. An updated entity keeps all that the sources do not mention. The profile
    and the base IRI are those of the load, unless given.

    \b
    Examples:
      kglink add products new-products.csv
      kglink add wikidata Q42.json
      kglink add products --links corrected.csv
    """
    from kglink.loading import add

    report(add(kg, *sources, **options))


@click.command()
@click.argument("kg")
@click.argument("iris", nargs=-1, required=True, metavar="IRI...")
@progress_option
def remove(kg: str, iris: tuple[str, ...], progress: bool) -> None:
    """Take entities out of a store, with their triples.

    \b
    Example:
      kglink remove wikidata wd:Q42 http://www.wikidata.org/entity/Q90
    """
    from kg_loaders.load import remove

    report(remove(kg, *iris, progress=progress))


@click.command()
@click.argument("kg", required=False)
@click.option("--kg", "named", metavar="KG", help="The same as the argument.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def info(kg: str | None, named: str | None, as_json: bool) -> None:
    """Say what a store holds and where it came from.

    Without KG, list the named stores.

    \b
    Examples:
      kglink info
      kglink info wikidata --json
    """
    from kg_loaders.home import data_folder
    from kg_loaders.store import Store
    from kglink.sources import open_backend, store_names

    if name := kg or named:
        store = open_backend(name)
        if not isinstance(store, Store):
            raise click.ClickException(
                f"There is no such store, so that means the endpoint {store.source}. "
                "Build a store with `kglink load` or `kglink pull`."
            )
        facts = store.info()
        click.echo(json.dumps(facts, indent=2) if as_json else _described(facts))
        return
    names = store_names()
    listing = ", ".join(names) or "none yet; build one with `kglink load`"
    click.echo(json.dumps(names) if as_json else f"Stores in {data_folder()}: {listing}")


def _described(facts: dict[str, Any]) -> str:
    lines = [
        f"{facts['path']} (format {facts['format']}, {facts['bytes'] / 1e6:,.1f} MB)",
        *(
            f"{name:<12}{facts[name]:,}"
            for name in ("entities", "triples", "predicates", "anchors")
        ),
        f"{'languages':<12}{' '.join(facts['languages']) or 'none given'}",
    ]
    for event in facts["history"]:
        removed = f": {event['entities']:,}" if "entities" in event else ""
        lines.append(f"{event['time']} {event['action']}{removed}")
        for read in event.get("sources", ()):
            counts = f"{read['records']:,} records, {read['skipped']:,} skipped"
            lines += [f"  {read['source']} ({counts})", *(f"    {e}" for e in read["errors"])]
        lines += _left_out(event)
    return "\n".join(map(printable, lines))
