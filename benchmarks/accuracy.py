"""A ranker's figures on the gold sets, and how they hold when the graph lacks things.

    python -m benchmarks.accuracy test --ranker default
    python -m benchmarks.accuracy robustness --ranker default prior

Both need the stores `wikidata` and `dbpedia`. No text's language is passed to the linker.
"""

import argparse
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import kglink
from kg_loaders.store import Store
from kglink.evaluation import metrics
from kglink.evaluation.gold import read_gold

DATA = Path(__file__).parents[2] / "shared" / "data"
QALD = [f"dbpedia/qald9-{lang}" for lang in ("en", "de", "fr", "it")]
TESTS = ["wikidata/webqsp", *QALD, "dbpedia/lcquad1", "dbpedia/gerdaq"]
TESTS += ["wikidata/kore50", "wikidata/derczynski"]
TRAINED_ON = ["wikidata/webqsp", "wikidata/eamt", "wikidata/simplequestions", *QALD]
SHOWN = ("f1", "f1_interval", "f1_main", "f1_all_gold", "recall", "recall_unseen", "accuracy")


def gold(name):
    return read_gold(DATA / "gold" / f"{name}.jsonl")


def run(examples, kg, ranker, given=False):
    unlabelled = [replace(example, lang=None) for example in examples]
    return kglink.evaluate(unlabelled, kg, ranker, given, progress=False)


def show(title, figures):
    wanted = (*SHOWN, "links_per_text", "calibration_error")
    rounded = {
        name: [round(v, 3) for v in value] if isinstance(value, list) else round(value, 3)
        for name in wanted
        if (value := figures.get(name)) is not None
    }
    print(title, rounded, flush=True)


def test(ranker):
    seen = {link.iri for name in TRAINED_ON for e in gold(f"{name}.train") for link in e.links}
    for name in [*(f"{name}.test" for name in TESTS), "wikidata/webqsp.dev"]:
        examples, kg = gold(name), name.split("/")[0]
        pairs = list(zip(examples, run(examples, kg, ranker).results, strict=True))
        show(f"{ranker} {name}", metrics.end_to_end(pairs, seen))
        if "qald" in name:
            show(f"{ranker} {name}, mentions given", run(examples, kg, ranker, True).figures)


class Redescribed:
    """A graph in which no entity has a description, or each does: if need be, a stranger's."""

    def __init__(self, kg, everyone):
        self._kg, self._everyone = kg, everyone
        self.version = f"{kg.version} {everyone}"
        sample = kg.entities(kg.sample(5000))
        self._spare = [entity.descriptions for entity in sample if entity.descriptions]

    def __getattr__(self, name):
        return getattr(self._kg, name)

    def entities(self, iris):
        return [entity and self._redescribed(entity) for entity in self._kg.entities(iris)]

    def _redescribed(self, entity):
        if not self._everyone:
            return replace(entity, descriptions={}, abstracts={})
        spare = self._spare[crc32(entity.iri.encode()) % len(self._spare)]
        return entity if entity.description() else replace(entity, descriptions=spare)


def robustness(rankers):
    dev, eamt, kg = gold("wikidata/webqsp.dev"), gold("wikidata/eamt.dev"), Store("wikidata")
    with tempfile.TemporaryDirectory() as scratch:
        sources = [DATA / "wikidata" / name for name in ("entities.json.bz2", "wikipedia.nt.bz2")]
        graphs = {
            "whole": kg,
            "no popularity file": kglink.load(Path(scratch, "plain"), *sources),
            "no descriptions": Redescribed(kg, everyone=False),
            "descriptions for all": Redescribed(kg, everyone=True),
        }
        mains = [(e, k) for e in dev for k in e.links if k.main and k.in_graph and k.end]
        without = shutil.copytree(kg.path, Path(scratch, "without"))
        removed = [entity.iri for entity in kg.entities(list({k.iri for _, k in mains})) if entity]
        kglink.remove(without, *removed)
        for ranker in rankers:
            for title, graph in graphs.items():
                show(f"{ranker} webqsp.dev, {title}", run(dev, graph, ranker).figures)
            results = kglink.Linker(without, ranker).link_many(e.text for e, _ in mains)
            unlinked = [
                not any(metrics.overlap(main, link) for link in result)
                for (_, main), result in zip(mains, results, strict=True)
            ]
            print(f"{ranker}: {sum(unlinked)} of {len(mains)} removed entities rightly get no link")
            pairs = list(zip(eamt, run(eamt, kg, ranker).results, strict=True))
            for lang in sorted({example.lang for example in eamt}):
                own = [pair for pair in pairs if pair[0].lang == lang]
                show(f"{ranker} eamt.dev {lang}", metrics.end_to_end(own))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["test", "robustness"])
    parser.add_argument("--ranker", nargs="+", default=["default"])
    arguments = parser.parse_args()
    if arguments.part == "robustness":
        robustness(arguments.ranker)
    else:
        for ranker in arguments.ranker:
            test(ranker)
