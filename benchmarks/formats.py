"""Loads the same entities from each format, and then adds to and removes from the store.

    python -m benchmarks.formats [ENTITIES...]

Times are CPU seconds in one warm process. "Serial" is what workers cannot share of reading.
"""

import csv
import json
import pickle
import random
import sys
import tempfile
import time
from pathlib import Path

import openpyxl
import pyoxigraph
import rdflib

import kglink
from kg_loaders.prefixes import PREFIXES
from kg_loaders.readers import blocks
from kg_loaders.readers.options import ReadOptions
from kg_loaders.store import Store

COLUMNS = ["id", "label@en", "aliases@en", "description@en", "wdt:P31", "wdt:P276"]
PREDICATES = ["rdfs:label", "skos:altLabel", "schema:description", "wdt:P31", "wdt:P276"]


def table(numbers):
    pick = random.Random(0)

    def text(words):
        return " ".join("".join(pick.choices("aeioubdklmnrst", k=6)) for _ in range(words))

    def item(end):
        return f"wd:Q{pick.randrange(1, end + 1)}"

    return [[f"wd:Q{n}", text(2), text(2), text(5), item(9), item(n)] for n in numbers]


def write_csv(file, rows):
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows([COLUMNS, *rows])
    return file


def write_workbook(file, rows):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [COLUMNS, *rows]:
        sheet.append(row)
    book.save(file)
    return file


def write_lines(file, records):
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def wikidata_item(id, label, alias, description, *targets):
    def claim(target):
        value = {"type": "wikibase-entityid", "value": {"id": target[3:]}}
        return [{"mainsnak": {"datavalue": value}}]

    return {
        "id": id[3:],
        "labels": {"en": {"value": label}},
        "aliases": {"en": [{"value": alias}]},
        "descriptions": {"en": {"value": description}},
        "claims": dict(zip(("P31", "P276"), map(claim, targets), strict=True)),
    }


def sources(folder, rows):
    turtle = folder / "a.ttl"
    with turtle.open("w") as stream:
        stream.writelines(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
        for id, *cells in rows:
            terms = [cell if cell.startswith("wd:") else f'"{cell}"@en' for cell in cells]
            print(id, " ; ".join(map("{} {}".format, PREDICATES, terms)), ".", file=stream)
    yield "Turtle", turtle
    for name, suffix in (("N-Triples", "nt"), ("RDF/XML", "rdf"), ("JSON-LD", "jsonld")):
        pyoxigraph.serialize(pyoxigraph.parse(path=turtle), file := folder / f"a.{suffix}")
        yield name, file
    yield "rdflib graph", rdflib.Graph().parse(folder / "a.nt")
    yield "JSON dump", write_lines(folder / "a.json", (wikidata_item(*row) for row in rows))
    yield "JSONL", write_lines(folder / "a.jsonl", (dict(zip(COLUMNS, r)) for r in rows))  # noqa: B905
    yield "Excel", write_workbook(folder / "a.xlsx", rows)
    yield "CSV", write_csv(folder / "a.csv", rows)


def seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def dispatch(source):
    for block in blocks.split(source, ReadOptions(), lambda _: None):
        pickle.dumps(block), pickle.dumps(block)  # once to name its shard, once to send it


def measure(folder, count):
    store, alone = folder / "store", {"workers": 1, "progress": False}
    print(f"{count:,} entities")
    kglink.load(store, write_csv(folder / "warm.csv", table([1])), **alone)
    for name, source in sources(folder, table(range(1, count + 1))):
        serial, whole = seconds(dispatch, source), seconds(kglink.load, store, source, **alone)
        assert len(Store(store)) == count
        print(f"  {name:<13}{whole:6.2f} s, {serial:.2f} s serial", flush=True)
    for changed in (1, count // 10):
        rows = table(range(count + 1, count + 1 + changed))
        added = seconds(kglink.add, store, write_csv(folder / "new.csv", rows), **alone)
        iris = [f"wd:Q{count - number}" for number in range(changed)]
        removed, count = seconds(kglink.remove, store, iris, progress=False), count - changed
        print(f"  {changed:,} more: add {added:.2f} s; as many fewer: remove {removed:.2f} s")


if __name__ == "__main__":
    for size in sys.argv[1:] or (100, 20_000):
        with tempfile.TemporaryDirectory() as work:
            measure(Path(work), int(size))
