"""kglink beside spaCy's linker, the bare encoder and a cross-encoder, in one run, on one thread.

    python ../shared/tools/spacy_peer.py train ../shared/data PEER wikidata
    python -m benchmarks.speed PEER

It needs the store `wikidata` and an idle machine. Each system runs in a new process, on texts that
it has not seen. The cache starts with the prepared encoder and nothing else.
"""

import json
import os
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import contextmanager
from pathlib import Path

import kglink

SHARED = Path(__file__).parents[2] / "shared"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
SINGLES, CROSS_ENCODED, CANDIDATES = 200, 60, 10


def texts_of(gold):
    lines = (SHARED / "data" / "gold" / f"{gold}.jsonl").read_bytes().splitlines()
    return [json.loads(line)["text"] for line in lines]


def seconds(function, *arguments):
    start = time.perf_counter()
    deque(function(*arguments) or (), maxlen=0)
    return time.perf_counter() - start


def batches_of(system, peer):
    if system == "spaCy":
        sys.modules["torch"] = None  # spaCy would import it, and start slower, if it is installed
        return runpy.run_path(SHARED / "tools" / "spacy_peer.py")["spacy"].load(peer).pipe
    if system == "bare encoder":
        from kglink.encoders.loading import load_encoder

        return load_encoder(device="cpu").encode
    return kglink.Linker("wikidata", system.partition(",")[0], "cpu").link_many


def cross_encoder(texts):
    """Texts a second if torch reads each text with each of ten candidates' labels and descriptions.

    The model is the encoder itself, with no trained head, and the search is not timed.
    """
    import torch
    from transformers import AutoModel, AutoTokenizer

    from kglink.encoders.encoder import DEFAULT_ENCODER

    linker, described = kglink.Linker("wikidata", "prior"), []
    for result in linker.link_many(texts):
        found = linker.kg.search(result[0].mention, CANDIDATES) if result else ()
        if len(found) == CANDIDATES:
            described.append((result.text, [f"{e.label()}: {e.description()}" for e in found]))
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
    model = AutoModel.from_pretrained(DEFAULT_ENCODER)

    @torch.inference_mode()
    def score(text, candidates):
        model(**tokenizer([text] * CANDIDATES, candidates, padding=True, return_tensors="pt"))

    times = [seconds(score, *case) for case in described[: CROSS_ENCODED + 1]]
    return 1 / statistics.mean(times[1:])


def measure(system, peer, launched):
    texts = texts_of("wikidata/webqsp.test")
    if system == "cross-encoder":
        return {"new": cross_encoder(texts[: 3 * CROSS_ENCODED])}
    batch = batches_of(system, peer)
    if system == "default, empty cache":  # it pays here for all that it encodes of the graph
        return {"new": len(texts) / seconds(batch, texts)}
    seconds(batch, ["who wrote hamlet?"])
    figures = {"start": time.time() - launched, "new": len(texts) / seconds(batch, texts)}
    figures["again"] = len(texts) / seconds(batch, texts)
    figures["one"] = 1000 * statistics.median(seconds(batch, [t]) for t in texts[:SINGLES])
    return figures


def in_new_process(system, peer):
    command = [sys.executable, "-m", "benchmarks.speed", peer, system, str(time.time())]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{system} failed.")
    return json.loads(output) | {"memory": usage.ru_maxrss / 1024}


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def new_cache():
    """A cache folder with only the prepared encoder in it, and one thread for each process."""
    os.environ |= ONE_THREAD  # before NumPy is imported
    from kglink.encoders.quantised import prepared_folder

    python("-c", "import kglink; kglink.Linker('demo', device='cpu')")
    with tempfile.TemporaryDirectory() as cache:
        encoder = prepared_folder()
        os.environ["KGLINK_CACHE"] = cache
        shutil.copytree(encoder, prepared_folder())
        yield Path(cache)


def main(peer):
    # Brings the store into the system's file cache.
    for file in Path(kglink.open_kg("wikidata").source).glob("*/*.*"):
        with file.open("rb") as stream, Path(os.devnull).open("wb") as nowhere:
            shutil.copyfileobj(stream, nowhere)
    columns = {"start": "process start to first answer, s", "new": "new texts/s"}
    columns |= {"again": "the same texts/s again", "one": "one text, median, ms"}
    columns |= {"memory": "peak memory, MB"}
    print("| |", " | ".join(columns.values()), "|\n|---|---|---|---|---|---|")
    systems = "spaCy", "fast", "cross-encoder", "default, empty cache", "bare encoder", "default"
    found = {}
    with new_cache():
        for system in systems:
            own = found[system] = in_new_process(system, peer)
            cells = (f"{own[c]:,.{1 if own[c] < 50 else 0}f}" if c in own else "" for c in columns)
            print(f"| {system} |", " | ".join(cells), "|", flush=True)
    print_targets(*found.values())


def print_targets(spacy, fast, cross, empty, encoder, default):
    imported, helped = (
        statistics.median(seconds(python, *arguments) for _ in range(5))
        for arguments in (("-c", "import kglink"), ("-m", "kglink", "--help"))
    )
    at_least = (
        ("`fast` over spaCy, new texts/s", fast["new"] / spacy["new"], 2),
        ("`default` over the encoder, new texts/s", default["new"] / encoder["new"], 0.6),
        ("`default` over the encoder, entities cached", default["again"] / encoder["again"], 0.6),
        ("`default` over the cross-encoder, cache empty", empty["new"] / cross["new"], 25),
    )
    at_most = (
        ("`default` over the encoder, one text's time", default["one"] / encoder["one"], 4),
        ("`default` over spaCy, time to first answer", default["start"] / spacy["start"], 1 / 6),
        ("`default` over spaCy, memory", default["memory"] / spacy["memory"], 0.5),
        ("`import kglink`, s", imported, 0.3),
        ("`kglink --help`, s", helped, 0.3),
    )
    print("\n| | measured | target | |\n|---|---|---|---|")
    for rows, words, sign in ((at_least, "at least", 1), (at_most, "at most", -1)):
        for name, value, target in rows:
            verdict = "met" if sign * value >= sign * target else "missed"
            print(f"| {name} | {value:.2f} | {words} {target:.2g} | {verdict} |")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [peer, system, launched]:
            print(json.dumps(measure(system, peer, float(launched))))
        case [peer]:
            main(peer)
        case _:
            sys.exit(__doc__)
