"""The command that encodes a graph ahead of time."""

from typing import Any

import click

from kglink.cli.options import device_option, kg_option, progress_option, ranker_option


@click.command()
@kg_option
@ranker_option
@device_option
@click.option("--lang", metavar="LANG", help="The language that later calls will name.")
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Only the N most prominent entities."
)
@progress_option
def encode(kg: str, ranker: str, device: str, **options: Any) -> None:
    """Encode a graph ahead of time, so that linking need not.

    The encodings stay in the cache folder, and serve later calls with the same ranker on the same
    kind of device. After an interruption, the same command resumes.

    \b
    Examples:
      kglink encode --kg demo
      kglink encode --kg wikidata --ranker matcher --device cuda --limit 100000
    """
    from kglink.linker import Linker

    if count := Linker(kg, ranker, device).encode_graph(**options):
        click.echo(f"Encoded {count:,} {'entity' if count == 1 else 'entities'}.")
    else:
        click.echo(f"Ready: {ranker} needs no encoding of each entity.")
