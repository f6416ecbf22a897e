"""A ranker's figures on the gold sets, and how they hold when the graph lacks things.

    python -m benchmarks.accuracy test --ranker default
    python -m benchmarks.accuracy prose --ranker default
    python -m benchmarks.accuracy documents | salience | own | anchors
    python -m benchmarks.accuracy robustness --ranker default prior

All need the stores `wikidata` and `dbpedia`. No text's language is passed to the linker.
"""

import argparse
import runpy
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import mode
from zlib import crc32

import kglink
from kg_loaders.prefixes import PREFIXES
from kg_loaders.store import Store
from kglink.evaluation import metrics
from kglink.evaluation.gold import read_gold

DATA = Path(__file__).parents[2] / "shared" / "data"
QALD = [f"dbpedia/qald9-{lang}" for lang in ("en", "de", "fr", "it")]
TESTS = ["wikidata/webqsp", *QALD, "dbpedia/lcquad1", "dbpedia/gerdaq"]
TESTS += ["wikidata/kore50", "wikidata/derczynski"]
TRAINED_ON = ["wikidata/webqsp", "wikidata/eamt", "wikidata/simplequestions", *QALD]
LINKED = ["dbpedia/wikipedia-en", "dbpedia/current-events"]
LINKED += [f"wikidata/wikipedia-{lang}" for lang in ("es", "fr", "ru", "ja")]
DOCUMENTS = [f"wikidata/{name}" for name in ("msnbc", "news-fair", "wiki-fair", "oke2016", "nerel")]
DOCUMENTS += [f"dbpedia/{name}" for name in ("gum", "meantime-en", "news100-de")]
OWN = ("ncbi-disease", "esco-skills", "esco-occupations", "abt-buy", "lgl-geonames")
SCORER = runpy.run_path(str(DATA.parent / "tools" / "score.py"))
SHOWN = ("f1", "f1_interval", "f1_main", "f1_all_gold", "recall", "recall_unseen", "accuracy")


def gold(name):
    return read_gold(DATA / "gold" / f"{name}.jsonl")


def run(examples, kg, ranker):
    unlabelled = [replace(example, lang=None) for example in examples]
    return kglink.evaluate(unlabelled, kg, ranker, progress=False)


def show(title, figures):
    wanted = (*SHOWN, "f1_spans", "interval", "precision", "links_per_text", "calibration_error")
    rounded = {
        name: [round(v, 3) for v in value] if isinstance(value, list) else round(value, 3)
        for name in wanted
        if (value := figures.get(name)) is not None
    }
    print(title, rounded, flush=True)


def given(name, kg, ranker, threshold=None):
    rows = SCORER["read"](DATA / name)
    spans = [sorted({(k["start"], k["end"]) for k in row["links"] if k["end"]}) for row in rows]
    records = (
        {"id": r["id"], "text": r["text"], "mentions": s} for r, s in zip(rows, spans, strict=True)
    )
    results = kglink.Linker(kg, ranker).link_many(records, threshold=threshold, top_k=0)
    figures = SCORER["score"](rows, [result.to_dict() for result in results], True)
    show(f"{ranker} {name}, mentions given, threshold {threshold}", figures)


def raw(name, kg, ranker):
    rows = SCORER["read"](DATA / name)
    records = ({"id": row["id"], "text": row["text"]} for row in rows)
    results = list(kglink.Linker(kg, ranker).link_many(records, top_k=0))
    show(f"{ranker} {name}", SCORER["score_spans"](rows, [r.to_dict() for r in results]))
    return results


def test(ranker):
    seen = {link.iri for name in TRAINED_ON for e in gold(f"{name}.train") for link in e.links}
    for name in [*(f"{name}.test" for name in TESTS), "wikidata/webqsp.dev"]:
        examples, kg = gold(name), name.split("/")[0]
        pairs = list(zip(examples, run(examples, kg, ranker).results, strict=True))
        show(f"{ranker} {name}", metrics.end_to_end(pairs, seen))
        if "qald" in name:
            given(f"gold/{name}.jsonl", kg, ranker)


def prose(ranker, split):
    names = [f"linked-text/{name}.{split}" for name in LINKED]
    names += [
        f"prose/dbpedia/shadowlink-{name}.test" for name in ("top", "shadow") if split == "test"
    ]
    for name in names:
        given(f"{name}.jsonl.bz2", name.split("/")[1], ranker, threshold=0)


def documents(ranker, split):
    for name in DOCUMENTS:
        if (DATA / (file := f"prose/{name}.{split}.jsonl.bz2")).exists():
            raw(file, name.split("/")[0], ranker)


def salience(ranker, _):
    """How often the subject of a Wikipedia article comes first, if it is linked at all."""
    rows, firsts = SCORER["read"](DATA / "prose/dbpedia/wned-wiki.test.jsonl.bz2"), Counter()
    results = kglink.Linker("dbpedia", ranker).link_many(row["text"] for row in rows)
    for row, result in zip(rows, results, strict=True):
        subject = PREFIXES["dbr"] + row["id"].partition(":")[2]
        if subject in (iris := [link.iri for link in result]):
            orders = {"salience": result.entities[0].iri, "count": mode(iris), "place": iris[0]}
            firsts.update(["linked", *(name for name, iri in orders.items() if iri == subject)])
    print(ranker, f"of {len(rows)} articles:", dict(firsts))


def own(ranker, split):
    with tempfile.TemporaryDirectory() as scratch:
        for name in OWN:
            file, sources = f"own/{name}/{split}.jsonl.bz2", [*DATA.glob(f"own/{name}/graph.*")]
            kg = kglink.load(Path(scratch, name), sources, progress=False)
            given(file, kg, ranker, threshold=0)
            if name == "abt-buy":
                given(file, kg, ranker)
            elif name != "esco-occupations":
                raw(file, kg, ranker)
            if name == "ncbi-disease":
                print("With its training file as links:")
                kglink.add(kg.source, links=DATA / f"own/{name}/train.jsonl.bz2")
                given(file, kg, ranker, threshold=0)
                raw(file, kg, ranker)


def anchors(ranker, split):
    """Figures of the other parts, once both stores have learnt the anchor counts."""
    with tempfile.TemporaryDirectory() as scratch:
        stores = {}
        for name in ("wikidata", "dbpedia"):
            copy = shutil.copytree(Store(name).path, Path(scratch, name))
            stores[name] = kglink.add(copy, links=DATA.glob(f"linked-text/{name}/anchors-*"))
        for name in "dbpedia/current-events", "wikidata/wikipedia-ru":
            given(f"linked-text/{name}.{split}.jsonl.bz2", stores[name.split("/")[0]], ranker, 0)
        for name in "dbpedia/meantime-en", "wikidata/wiki-fair":
            raw(f"prose/{name}.{split}.jsonl.bz2", stores[name.split("/")[0]], ranker)
        show(
            f"{ranker} webqsp",
            run(gold(f"wikidata/webqsp.{split}"), stores["wikidata"], ranker).figures,
        )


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


PARTS = {part.__name__: part for part in (prose, documents, salience, own, anchors)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["test", "robustness", *PARTS])
    parser.add_argument("--ranker", nargs="+", default=["default"])
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    arguments = parser.parse_args()
    if arguments.part == "robustness":
        robustness(arguments.ranker)
    else:
        for ranker in arguments.ranker:
            test(ranker) if arguments.part == "test" else PARTS[arguments.part](
                ranker, arguments.split
            )
