"""How soon a vocabulary of 100,000 names is ready, and its cells a second beside TF-IDF's.

python -m benchmarks.vocabulary
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import kglink

SHARED = Path(__file__).parents[2] / "shared"


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(name, scratch):
    import name_peers

    [graph] = SHARED.glob(f"data/own/{name}/graph.*")
    rows = name_peers.read(graph.with_name("test.jsonl.bz2"))
    cells = list({row["text"][k["start"] : k["end"]]: None for row in rows for k in row["links"]})
    records = [{"text": cell, "mentions": [(0, len(cell))]} for cell in cells]
    store = scratch / name
    loading = seconds(lambda: kglink.load(store, graph, progress=False))
    linker = kglink.Linker(store)
    ready = loading + seconds(lambda: linker.link("a first text"))
    names = name_peers.names_of(str(graph))
    peer = name_peers.tfidf(names)
    asked = [{"text": cell, "links": [{"start": 0, "end": len(cell)}]} for cell in cells]
    ours, theirs = seconds(lambda: list(linker.link_many(records))), seconds(lambda: peer(asked))
    print(
        f"{name}: {len(names):,} names, ready in {ready:.0f} s. Of {len(cells):,} distinct cells, "
        f"kglink links {len(cells) / ours:,.0f} a second, and TF-IDF {len(cells) / theirs:,.0f}."
    )


if __name__ == "__main__":
    sys.path.append(str(SHARED / "tools"))
    kglink.Linker("demo").link("Oslo")  # prepares the encoder
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KGLINK_CACHE"] = folder
        for name in "esco-skills", "esco-occupations", "ncbi-disease":
            compare(name, Path(folder))
