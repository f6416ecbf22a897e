"""Trains the shipped rankers from scratch, and writes them to kglink/weights.

    python -m benchmarks.retrain [default fast matcher xlnn]

It needs the stores `wikidata` and `dbpedia`. An interrupted run goes on from `--work`.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random

from tqdm import tqdm

import kglink
from kg_loaders.store import Store
from kglink.encoders.encoder import load_encoder
from kglink.rankers.folder import SHIPPED
from kglink.training.checkpoint import Checkpoint
from kglink.training.default.course import Course, Rereading, untrained
from kglink.training.default.descent import Descent
from kglink.training.default.trainer import PRESETS
from kglink.training.examples import read_examples
from kglink.training.options import as_dict, recorded

GOLD = Path(__file__).parents[2] / "shared" / "data" / "gold"
QALD = [GOLD / "dbpedia" / f"qald9-{lang}.train.jsonl" for lang in ("en", "de", "fr", "it")]
QUESTIONS = [
    GOLD / "wikidata" / f"{name}.train.jsonl" for name in ("webqsp", "eamt", "simplequestions")
]
WEBQSP_DEV = GOLD / "wikidata" / "webqsp.dev.jsonl"


def on_both_graphs(name, preset, work):
    """`kglink train` takes one graph, and these two rankers learn from both."""
    options, files = PRESETS[preset], {"wikidata": QUESTIONS, "dbpedia": QALD}
    gold = {(kg := Store(graph)): read_examples(paths, kg) for graph, paths in files.items()}
    encoder = Rereading(load_encoder(options.encoder, "cpu")) if options.encoder else None
    descent = Descent(options.epochs, options.rate, Random(0), tqdm, "cpu")
    course = Course(gold, options.invented, encoder, descent, Checkpoint(work / name), seed=0)
    record = {"gold": recorded(files), "preset": preset, "options": as_dict(options), "seed": 0}
    saved = course.teach(course.teach_names(untrained(encoder, 0)))
    replace(saved, training=record).write(SHIPPED / name)


RECIPES = {
    "default": lambda work: on_both_graphs("default", "scratch", work),
    "fast": lambda work: on_both_graphs("fast", "fast-scratch", work),
    "matcher": lambda _: kglink.train(
        "wikidata", QUESTIONS[0], SHIPPED / "matcher", ranker="matcher", dev=WEBQSP_DEV
    ),
    "xlnn": lambda _: kglink.train(
        "dbpedia", [QALD[i] for i in (1, 2, 0, 3)], SHIPPED / "xlnn", ranker="xlnn"
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rankers", nargs="*", default=list(RECIPES))
    parser.add_argument("--work", type=Path, default=Path("build/retrain"))
    arguments = parser.parse_args()
    for ranker in arguments.rankers:
        RECIPES[ranker](arguments.work)
