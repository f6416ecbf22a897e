"""Times each feature and interface on a small and a large input, on one thread.

    python -m benchmarks.wide [PATTERN]

It needs the store `wikidata` and the `dev` extra. PATTERN chooses rows by name. The texts are
multilingual questions from EA-MT, no two rows link the same ones, and the cache starts with the
prepared encoder alone. Times are CPU time, child processes included.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack
from functools import cache, partial
from itertools import islice
from pathlib import Path

import psutil
import requests

import kglink
from benchmarks.speed import SHARED, new_cache, python
from tests.remote.servers import oxigraph

GOLD = SHARED / "data" / "gold" / "wikidata" / "eamt.train.jsonl"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"


class Cases:
    """Each public method does its work on `count` inputs that nothing has seen."""

    def __init__(self, work, servers):
        self._work, self._servers = work, servers
        lines = GOLD.read_bytes().splitlines()
        self._lines = iter(random.Random(0).sample(lines, len(lines)))
        self._kg = kglink.open_kg("wikidata")
        self._hubs = iter([match.iri for match in self._kg.backend.prominent(3000)])
        self._linker = cache(self._ready)
        self._once = cache(lambda make: make())

    def _ready(self, ranker):
        linker = kglink.Linker(self._kg, ranker, "cpu")
        linker.encode_graph(limit=1, progress=False)  # what it needs of the graph as a whole
        return linker

    def _texts(self, count):
        return [json.loads(line)["text"] for line in islice(self._lines, count)]

    def _file(self, count):
        file = self._work / "texts.jsonl"
        file.write_bytes(b"\n".join(islice(self._lines, count)))
        return file

    def link(self, count, ranker="fast", **options):
        return self._linker(ranker).link_many(self._texts(count), **options)

    def link_function(self, count):
        return (kglink.link(text, ranker="fast") for text in self._texts(count))

    def long_text(self, count, ranker):
        return self._linker(ranker).link(" ".join(self._texts(count)))

    def explain(self, count):
        return (repr(link.explain()) for result in self.link(count) for link in result)

    def draw(self, count):
        return (result._repr_html_() for result in self.link(count))

    def relations(self, count):
        return map(self._linker("fast").relations, self.link(count))

    def sample(self, count):
        from sampling.neighbours import sample_triples

        hubs = list(islice(self._hubs, count + 20))
        return sample_triples(self._kg.backend, hubs[20:], [hubs[:20]] * count)

    def subgraph(self, count):
        return (self._kg.subgraph(hub, hops=2) for hub in islice(self._hubs, count))

    def evaluate(self, count):
        kglink.evaluate(self._file(count), self._linker("fast"), progress=False)

    def train(self, count, ranker):
        options = {"ranker": ranker, "invented": count, "epochs": 1, "progress": False}
        output = Path(tempfile.mkdtemp(dir=self._work)) / "ranker"
        kglink.train(self._kg, self._file(count), output, device="cpu", **options)

    def command(self, count, ranker):
        options = "--kg", "wikidata", "--ranker", ranker, "--format", "jsonl", "--no-progress"
        python("-m", "kglink", "link", "--input", self._file(count), *options)

    def spacy(self, count):
        return self._once(self._pipeline).pipe(self._texts(count))

    def server(self, count):
        texts = self._texts(count)
        for first in range(0, count, 100):
            body = {"texts": texts[first : first + 100]}
            requests.post(self._once(self._served), json=body, timeout=60).raise_for_status()

    def pull(self, count):
        where = f"?entity <http://example.org/size> {count}"
        kglink.pull(self._work / "pulled", self._once(self._endpoint), where=where, progress=False)

    def _pipeline(self):
        import spacy

        nlp = spacy.blank("xx")
        nlp.add_pipe("kglink", config={"kg": "wikidata", "ranker": "fast"})
        return nlp

    def _served(self):
        command = [sys.executable, "-m", "kglink", "serve", "--kg=wikidata", "--ranker=fast"]
        server = subprocess.Popen([*command, "--port=0"], stderr=subprocess.PIPE, text=True)
        self._servers.enter_context(server)
        self._servers.callback(server.terminate)
        port = next(found for line in server.stderr if (found := re.search(r"1:(\d+)/", line)))[1]
        return f"http://127.0.0.1:{port}/link"

    def _endpoint(self):
        backend, file = self._kg.backend, self._work / "graph.ttl"
        matches = backend.prominent(5020)
        sizes = [10] * 10 + [9] * 10 + [5000] * 5000
        with file.open("w", encoding="utf-8") as turtle:
            for match, size in zip(matches, sizes, strict=True):
                label = json.dumps(match.name, ensure_ascii=False)
                turtle.write(
                    f"<{match.iri}> <{LABEL}> {label}; <http://example.org/size> {size}.\n"
                )
            for triple in backend.connections([[match.iri for match in matches]])[0]:
                turtle.write("<{}> <{}> <{}>.\n".format(*triple))
        return self._servers.enter_context(oxigraph(self._work / "endpoint", [file]))


def rows(cases):
    """A name, a case, and the sizes of its first, small and large calls."""
    ones = [1] * 20
    for ranker, large in {
        "prior": 2000,
        "fast": 2000,
        "default": 500,
        "matcher": 50,
        "xlnn": 50,
    }.items():
        yield f"`{ranker}`", partial(cases.link, ranker=ranker), (1, ones, large)
    yield "`kglink.link`, a call for each text", cases.link_function, (1, ones, 500)
    for ranker, large in (("fast", 2000), ("default", 300)):
        case = partial(cases.long_text, ranker=ranker)
        yield f"`{ranker}`, the texts joined into one", case, (1, [10], large)
    for ranker, large in (("fast", 500), ("default", 100)):
        for name, value in ("types", "wd:Q5"), ("where", "?entity wdt:P31 wd:Q5"):
            case = partial(cases.link, ranker=ranker, **{name: value})
            yield f"`{ranker}` with `{name}=`", case, (1, ones, large)
    yield "link and explain", cases.explain, (1, ones, 500)
    yield "link and draw", cases.draw, (1, ones, 200)
    yield "link and rank relations", cases.relations, (1, ones, 30)
    yield "sample a hub's triples", cases.sample, (1, ones, 1000)
    yield "a hub's subgraph", cases.subgraph, (1, ones, 100)
    yield "evaluate", cases.evaluate, (1, [10], 1000)
    for ranker in "fast", "default":
        yield f"train `{ranker}`", partial(cases.train, ranker=ranker), (20, [20], 200)
    for ranker, large in (("fast", 5000), ("default", 500)):
        yield f"`kglink link`, `{ranker}`", partial(cases.command, ranker=ranker), (1, [1], large)
    yield "the server's `/link`", cases.server, (1, ones, 2000)
    yield "spaCy's `nlp.pipe`", cases.spacy, (1, ones, 2000)
    yield "`pull` from Oxigraph", cases.pull, (9, [10], 5000)


def cpu_seconds(case, *counts):
    """The mean of the calls."""

    def spent():
        here = psutil.Process()
        children = sum(sum(child.cpu_times()[:4]) for child in here.children(recursive=True))
        return time.process_time() + sum(here.cpu_times()[2:4]) + children

    start = spent()
    for count in counts:
        deque(case(count) or (), maxlen=0)
    return (spent() - start) / len(counts)


def main(pattern=""):
    print("| | first call, s | small input | a call, ms | large input | inputs/s |")
    print("|---|---|---|---|---|---|")
    with new_cache() as work, ExitStack() as servers:
        for name, case, (first, small, large) in rows(Cases(work, servers)):
            if re.search(pattern, name):
                start, call = cpu_seconds(case, first), cpu_seconds(case, *small)
                cells = f"{start:.1f}", small[0], f"{1000 * call:,.1f}", f"{large:,}"
                rate = large / cpu_seconds(case, large)
                print(f"| {name} |", *(f"{cell} |" for cell in cells), f"{rate:,.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
