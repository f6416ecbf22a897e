"""Loads the Wikidata slice alone and with millions of generated entities, and links on each.

    python -m benchmarks.scale WORK [--millions 2 10] [--workers N]

WORK gets the stores, and needs 2 GB for each million. Linking runs on one thread and is timed in
CPU time, in a new process, after another has filled the caches on disk.
"""

import argparse
import json
import os
import time
from pathlib import Path

import loky

from benchmarks.generated import Generator
from benchmarks.usage import SHARED, SLICE, folder_bytes, kglink
from kg_loaders.store import Store

TEXTS = SHARED / "data" / "gold" / "wikidata" / "webqsp.dev.jsonl"
RANKERS = ("fast", "default")


def linking(store, ranker):
    """Texts a second, and links a text."""
    from kglink import Linker

    linker = Linker(store, ranker)
    linker.link("who wrote hamlet?")
    texts = [json.loads(line)["text"] for line in TEXTS.read_text("utf-8").splitlines()]
    start = time.process_time()
    links = sum(map(len, linker.link_many(texts)))
    return len(texts) / (time.process_time() - start), links / len(texts)


def in_new_process(*call):
    with loky.ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": "1"}) as pool:
        return pool.submit(*call).result()


def load(folder, dumps, options):
    usage = kglink("load", folder, *dumps, *SLICE, *options, watch=folder)
    store = Store(folder)
    top = store.prominent(1000)
    namesakes = max(map(len, store.find([match.name for match in top[:100]], limit=100_000)))
    print(
        f"{len(store):,} entities, {store.info()['triples']:,} edges, a hub of "
        f"{max(match.degree for match in top):,.0f}, a name of {namesakes:,}\n"
        f"  load: {usage}; {1e6 * usage.cpu / len(store):.1f} s of CPU a million\n"
        f"  disk: {folder_bytes(folder) / 1e9:.2f} GB, {usage.disk / 1e9:.2f} GB at the peak",
        flush=True,
    )


def compare_linking(folders):
    for ranker in RANKERS:
        for folder in folders:
            in_new_process(linking, folder, ranker)
        # In turns, so that a slow spell of the machine falls on all stores alike.
        rounds = [[in_new_process(linking, f, ranker) for f in folders] for _ in range(3)]
        best = [*map(max, zip(*rounds, strict=True))]
        for folder, (rate, links) in zip(folders, best, strict=True):
            print(
                f"{ranker} on {folder.name}: {rate:,.0f} texts/s, {best[0][0] / rate:.2f} times "
                f"as slow as on the slice; {links:.2f} links a text",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--millions", type=float, nargs="+", default=[2, 10])
    parser.add_argument("--workers", default=str(os.cpu_count()))
    given = parser.parse_args()
    options, folders = ["--workers", given.workers], [given.work / "slice"]
    load(folders[0], [], options)
    generator = Generator(Store(folders[0]))
    for millions in given.millions:
        dump = given.work / f"{millions:g}.json.gz"
        if not dump.exists():
            generator.write(draft := dump.with_name("draft.json.gz"), round(millions * 1e6))
            draft.rename(dump)
        folders.append(given.work / f"{millions:g}-million")
        load(folders[-1], [dump], options)
    compare_linking(folders)


if __name__ == "__main__":
    main()
