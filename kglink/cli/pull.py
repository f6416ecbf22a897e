"""The command that builds a store from an endpoint."""

from typing import Any

import click

from kglink.cli.options import languages_option, profile_option, progress_option
from kglink.cli.store import report


@click.command()
@click.argument("kg")
@click.option(
    "--from", "source", required=True, metavar="ENDPOINT", help="wikidata, dbpedia or a URL."
)
@click.option("--where", metavar="PATTERN", help="A SPARQL pattern on ?entity.")
@click.option("--seed", "seeds", multiple=True, metavar="IRI", help="An entity. Repeatable.")
@click.option(
    "--hops",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    metavar="N",
    help="Also take what they point at, up to so many triples away.",
)
@languages_option
@profile_option
@click.option("--graph", metavar="IRI", help="Read this named graph.")
@progress_option
def pull(kg: str, source: str, **options: Any) -> None:
    """Build a store from part of a SPARQL endpoint.

    KG is a name or a folder. An earlier store answers until the new one is whole. After an
    interruption, the same command resumes.

    \b
    Examples:
      kglink pull countries --from wikidata --where "?entity wdt:P31 wd:Q6256" --lang en,de
      kglink pull curie --from dbpedia --seed dbr:Marie_Curie --hops 1
    """
    from kg_loaders.remote.pull import pull

    report(pull(kg, source, **options))
