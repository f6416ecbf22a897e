"""Trains the shipped rankers from scratch, and writes them to kglink/weights.

    python -m benchmarks.retrain [default fast matcher xlnn]

It needs the stores `wikidata` and `dbpedia`. An interrupted run goes on from `--work`.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import torch

import kglink
from kg_loaders.store import Store
from kglink.rankers.folder import SHIPPED
from kglink.training.default.samples import from_gold
from kglink.training.default.synthetic import Corpus
from kglink.training.default.trainer import PRESETS, train_ranker
from kglink.training.examples import read_examples
from kglink.training.job import Checkpoint, Job
from kglink.training.options import as_dict, recorded

DATA = Path(__file__).parents[2] / "shared" / "data"
QALD = [DATA / f"gold/dbpedia/qald9-{lang}.train.jsonl" for lang in ("en", "de", "fr", "it")]
WEBQSP, WEBQSP_DEV = (DATA / f"gold/wikidata/webqsp.{part}.jsonl" for part in ("train", "dev"))
QUESTIONS = {
    "wikidata": [WEBQSP]
    + [DATA / f"gold/wikidata/{name}.train.jsonl" for name in ("eamt", "simplequestions")],
    "dbpedia": QALD,
}
PROSE = {graph: sorted(DATA.glob(f"linked-text/{graph}/*.train.jsonl.bz2")) for graph in QUESTIONS}
PROSE["dbpedia"].append(DATA / "prose/dbpedia/gum.train.jsonl.bz2")


def read_corpus():
    """Prose that is linked to both graphs counts once, under either."""
    graphs, questions, prose = {name: Store(name) for name in QUESTIONS}, [], {}
    for name, kg in graphs.items():
        questions += from_gold(read_examples(QUESTIONS[name], kg), kg)
        for sample in from_gold(read_examples(PROSE[name], kg), kg):
            if sample.text not in prose or crc32(sample.text.encode()) % 5 < 3:
                prose[sample.text] = sample
    return Corpus([*graphs.values()], questions, [*prose.values()])


def on_both_graphs(name, preset, work):
    """`kglink train` takes one graph, and these two rankers learn from both."""
    bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    options, corpus = replace(PRESETS[preset], bfloat16=bfloat16), read_corpus()
    (draft := work / name / "ranker").mkdir(parents=True, exist_ok=True)
    job = Job(corpus.graphs[0], [], [], options, Checkpoint(work / name / "steps"), draft)
    gold = {graph: recorded(QUESTIONS[graph] + PROSE[graph]) for graph in QUESTIONS}
    record = {"gold": gold, "preset": preset, "options": as_dict(options), "seed": job.seed}
    saved = train_ranker(job, corpus)
    files = [file.name for file in draft.iterdir()]
    replace(saved, training=record, folder=draft, files=files).write(SHIPPED / name)


RECIPES = {
    "default": lambda work: on_both_graphs("default", "scratch", work),
    "fast": lambda work: on_both_graphs("fast", "fast-scratch", work),
    "matcher": lambda _: kglink.train(
        "wikidata", WEBQSP, SHIPPED / "matcher", ranker="matcher", dev=WEBQSP_DEV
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
