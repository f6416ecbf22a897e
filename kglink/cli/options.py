"""The options that several commands share."""

import click

kg_option = click.option(
    "--kg",
    required=True,
    metavar="KG",
    help="A store's name or path, 'demo', an RDF or table file, or a SPARQL endpoint's URL.",
)
ranker_option = click.option(
    "--ranker",
    default="default",
    show_default=True,
    metavar="RANKER",
    help="default, fast, prior, xlnn, matcher, or a trained folder.",
)
device_option = click.option(
    "--device", default="auto", show_default=True, metavar="DEVICE", help="auto, cpu or cuda."
)
threshold_option = click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="SCORE",
    help="The least score that makes a link.  [default: the ranker's own]",
)
