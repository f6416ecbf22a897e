"""`kglink train`."""

import json
from typing import Any

import click

from kglink.cli.options import device_option, kg_option, progress_option


def _parse_settings(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"write {pair!r} as NAME=VALUE.")
        try:
            settings[name] = json.loads(value)
        except ValueError:
            settings[name] = value
    return settings


@click.command()
@click.argument("gold", nargs=-1, type=click.Path())
@kg_option
@click.option(
    "--output",
    "-o",
    type=click.Path(),
    metavar="FOLDER",
    help="Where to write the ranker.  [default: a new folder, ./ranker]",
)
@click.option(
    "--ranker",
    default="default",
    show_default=True,
    metavar="KIND",
    help="The kind to train: default, fast, xlnn or matcher.",
)
@click.option(
    "--dev",
    multiple=True,
    type=click.Path(),
    metavar="FILE",
    help="Gold links to choose the model and threshold by.  [default: a tenth of GOLD]",
)
@click.option("--encoder", metavar="MODEL", help="A Hugging Face encoder, by name or folder.")
@click.option("--preset", metavar="NAME", help="Named settings, such as 'paper'.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_parse_settings,
    metavar="NAME=VALUE",
    help="Change one setting of the preset. May be repeated.",
)
@click.option("--seed", default=0, show_default=True, help="Fixes every random choice.")
@device_option
@progress_option
def train(settings: dict[str, Any], **arguments: Any) -> None:
    """Train a ranker on GOLD links, or adapt the default one to a graph's own text.

    GOLD is JSONL, a table, QALD JSON, WebQSP JSON or NIF, with or without spans. After an
    interruption, run the same command again to go on.

    \b
    Examples:
      kglink train --kg products --output adapted
      kglink train gold.jsonl --kg wikidata --ranker matcher --output mine
      kglink link "who voiced meg on family guy?" --kg wikidata --ranker mine
    """
    from kglink.training.train import train as train_ranker

    click.echo(f"Wrote the ranker to {train_ranker(**(arguments | settings))}")
