"""kglink beside spaCy's linker and the bare encoder, in one run, on one thread.

    python ../shared/tools/spacy_peer.py train ../shared/data PEER wikidata
    python -m benchmarks.speed PEER

It needs the store `wikidata`. Each system runs in a new process, on texts that it has not seen.
"""

import json
import os
import runpy
import statistics
import subprocess
import sys
import time
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
TEXTS = SHARED / "data" / "gold" / "wikidata" / "webqsp.test.jsonl"
SINGLES = 200


def measure(system, peer):
    start = time.perf_counter()
    if system == "spaCy":
        sys.modules["torch"] = None  # spaCy would import it, and start slower, if it is installed
        batch = runpy.run_path(SHARED / "tools" / "spacy_peer.py")["spacy"].load(peer).pipe
    elif system == "bare encoder":
        from kglink.encoders.encoder import load_encoder

        batch = load_encoder().encode
    else:
        import kglink

        batch = kglink.Linker("wikidata", system).link_many

    def seconds(texts):
        before = time.perf_counter()
        for _ in batch(texts):
            pass
        return time.perf_counter() - before

    seconds(["who wrote hamlet?"])
    figures = {"first answer, s": time.perf_counter() - start}
    texts = [json.loads(line)["text"] for line in TEXTS.read_text("utf-8").splitlines()]
    figures["new texts/s"] = len(texts) / seconds(texts)
    figures["texts/s again"] = len(texts) / seconds(texts)
    figures["one text, ms"] = 1000 * statistics.median(seconds([t]) for t in texts[:SINGLES])
    return figures


def report(system, peer):
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "benchmarks.speed", peer, system]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | one_thread)
    figures = json.load(process.stdout)
    figures["peak MB"] = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    print(
        f"{system:<13}", *(f"{name} {value:,.1f} " for name, value in figures.items()), flush=True
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case [peer, system]:
            print(json.dumps(measure(system, peer)))
        case [peer]:
            for system in ("spaCy", "fast", "bare encoder", "default"):
                report(system, peer)
        case _:
            sys.exit(__doc__)
