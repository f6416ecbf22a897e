"""`kglink evaluate`"""

import json
import sys
from contextlib import nullcontext
from typing import Any

import click

from kglink.cli.files import output_stream
from kglink.cli.options import (
    concepts_option,
    device_option,
    kg_option,
    languages_option,
    progress_option,
    ranker_option,
    threshold_option,
)
from kglink.cli.outputs import Linked, printable, write_jsonl


@click.command()
@click.argument("gold", nargs=-1, required=True, metavar="GOLD...")
@kg_option
@ranker_option
@click.option("--mentions-given", is_flag=True, help="Link the gold spans, and report accuracy.")
@languages_option
@threshold_option
@concepts_option
@click.option(
    "--train", multiple=True, metavar="FILE", help="Training gold; adds recall_unseen. Repeatable."
)
@click.option("--errors", is_flag=True, help="List each miss, with its cause, and each wrong link.")
@click.option("--predictions", metavar="FILE", help="Write the links, as `kglink link` does.")
@click.option(
    "--format",
    type=click.Choice(["table", "json"]),
    help="[default: table on a terminal, else json]",
)
@device_option
@progress_option
def evaluate(
    gold: tuple[str, ...],
    train: tuple[str, ...],
    errors: bool,
    predictions: str | None,
    format: str | None,
    **options: Any,
) -> None:
    """Measure a ranker against gold links.

    Each GOLD file is gold JSONL, a table, QALD JSON, WebQSP JSON or NIF.

    \b
    Examples:
      kglink evaluate webqsp.dev.jsonl --kg wikidata --errors
      kglink evaluate qald-9-test.json --kg dbpedia --lang de,fr
      kglink evaluate gold.jsonl --kg products --ranker ./tuned --mentions-given
    """
    from kglink.evaluation.evaluate import evaluate

    inputs = [*gold, *train, options["kg"]]
    with output_stream(predictions, inputs) if predictions else nullcontext() as stream:
        report = evaluate(gold, train=train or None, **options)
        if stream:
            write_jsonl((Linked({}, result) for result in report.results), stream)

    with output_stream("-") as stream:
        if format == "json" or not (format or sys.stdout.isatty()):
            omitted = () if errors else ("misses", "spurious")
            shown = {name: v for name, v in report.to_dict().items() if name not in omitted}
            print(json.dumps(shown, ensure_ascii=False), file=stream)
            return
        if errors:
            found: list[tuple[str, Any]] = [(miss.cause, miss) for miss in report.misses]
            for cause, error in [*found, *(("spurious", link) for link in report.spurious)]:
                line = f"{cause:<11}{error.id}  {error.text}  [{error.mention or ''}] {error.iri}"
                print(printable(line), file=stream)
            print(file=stream)
        print(report, file=stream)
