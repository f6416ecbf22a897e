"""`kglink train`."""

import json
from typing import Any

import click
from click.core import ParameterSource

from kglink.cli.options import any_kg_option, device_option, progress_option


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
@any_kg_option()
@click.option(
    "--from",
    "old",
    type=click.Path(),
    metavar="FOLDER",
    help="Rebuild a default or fast ranker by its recorded recipe. FOLDER is left as it is.",
)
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
def train(old: str | None, settings: dict[str, Any], **arguments: Any) -> None:
    """Train a ranker on GOLD links, or adapt the default one to a graph's own text.

    GOLD is JSONL, a table, QALD JSON, WebQSP JSON or NIF, with or without spans. After an
    interruption, run the same command again to go on.

    \b
    Examples:
      kglink train --kg products --output adapted
      kglink train gold.jsonl --kg wikidata --ranker matcher --output mine
      kglink link "who voiced meg on family guy?" --kg wikidata --ranker mine
    """
    from kglink.training import train as training

    if old:
        source = click.get_current_context().get_parameter_source
        given = {k: v for k, v in arguments.items() if source(k) == ParameterSource.COMMANDLINE}
        if settings or given.keys() & {"ranker", "encoder", "preset", "seed"}:
            raise click.UsageError("--from takes its settings from the folder. Leave yours out.")
        folder = training.rebuild(old, **given)
    elif not arguments["kg"]:
        raise click.UsageError("Missing option '--kg'.")
    else:
        folder = training.train(**(arguments | settings))
    click.echo(f"Wrote the ranker to {folder}")
