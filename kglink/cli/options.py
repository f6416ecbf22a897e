"""The options that several commands share."""

import os
from functools import partial

import click


def _silence_libraries(context: click.Context, _: click.Parameter, progress: bool) -> bool:
    """tqdm takes its defaults from the environment, also where transformers draws with it."""
    for name, value in {"TQDM_DELAY": "inf", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}.items():
        if not progress and name not in os.environ:
            os.environ[name] = value
            context.call_on_close(partial(os.environ.pop, name))
    return progress


def _joined(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | None:
    return ",".join(values) or None


any_kg_option = partial(
    click.option,
    "--kg",
    metavar="KG",
    help="A store's name or path, 'demo', an RDF or table file, or a SPARQL endpoint's URL.",
)
kg_option = any_kg_option(required=True)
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
concepts_option = click.option(
    "--concepts/--no-concepts",
    default=None,
    help="Link common nouns and terms too.  [default: the graph decides]",
)
languages_option = click.option(
    "--lang",
    multiple=True,
    callback=_joined,
    metavar="en,de",
    help="Keep only text in these languages.",
)
profile_option = click.option(
    "--profile", metavar="PROFILE", help="wikidata, dbpedia, generic or a TOML file."
)
progress_option = click.option(
    "--progress/--quiet",
    " /-q",
    " /--no-progress",
    default=True,
    callback=_silence_libraries,
    help="Show progress bars, or none.",
)
