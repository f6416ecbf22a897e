"""`kglink load` beside the building of spaCy's knowledge base, on the Wikidata slice.

    python ../shared/tools/spacy_peer.py train ../shared/data PEER wikidata
    python -m benchmarks.loading PEER [OPTIONS OF kglink load]

Run it on idle cores. kglink is timed as a whole command. spaCy is timed only while it builds and
saves its knowledge base, and takes the word vectors from PEER.
"""

import resource
import runpy
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.usage import SHARED, SLICE, Usage, folder_bytes, kglink


def spacy_load(peer, folder):
    sys.modules["torch"] = None  # spaCy would import it, if it is installed
    tool = runpy.run_path(SHARED / "tools" / "spacy_peer.py")
    vocab = tool["spacy"].blank("en").vocab.from_disk(Path(peer, "vocab"), exclude=["strings"])
    rows = tool["read"](SHARED / "data" / "gold" / "wikidata" / "webqsp.train.jsonl")
    wall, cpu = time.perf_counter(), time.process_time()
    tool["build_kb"](vocab, SHARED / "data", "wikidata", rows).to_disk(folder)
    memory = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return Usage(wall, cpu, memory, folder_bytes(folder))


def main(peer, *options):
    with tempfile.TemporaryDirectory() as work:
        ours = kglink("load", Path(work, "store"), *SLICE, *options)
        print(f"kglink  {ours}", flush=True)
        theirs = spacy_load(peer, Path(work, "spacy"))
        print(f"spaCy   {theirs}")
    print(f"ratio   {ours.wall / theirs.wall:.2f} in time, {ours.cpu / theirs.cpu:.2f} in CPU time")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
