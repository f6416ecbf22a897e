"""What a gigabyte of the real dumps costs to read, measured on the samples in ../shared.

    python -m benchmarks.dump_rates

Times are CPU seconds. The samples are too small to time indexing, which `benchmarks.scale` does.
"""

import tempfile
import time
from pathlib import Path

from xopen import xopen

import kglink
from benchmarks.usage import SHARED, folder_bytes
from kg_loaders.readers import blocks
from kg_loaders.readers.options import ReadOptions
from kg_loaders.store.indexing.shards import write_shard

SAMPLES = SHARED / "data" / "samples"
DUMPS = {
    "Wikidata, 2015": [SAMPLES / "wikidata" / "dump_20151109_1000.json.bz2"],
    "Wikidata, recent": [SAMPLES / "wikidata" / "dump_100lines.json.gz"],
    "DBpedia, 2015-10": sorted((SAMPLES / "dbpedia" / "2015-10").glob("*.bz2")),
}


def least_seconds(function):
    times = []
    for _ in range(3):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def rates(files, work, lang):
    """For each byte of the unpacked files."""
    options = ReadOptions(languages=lang and frozenset(lang))

    def split(file):
        return [*blocks.split(file, options, lambda _: None)]

    def extract():
        folder = Path(tempfile.mkdtemp(dir=work))
        for number, block in enumerate(parts):
            write_shard(blocks.extract(block, options), folder / str(number))
        return folder

    with (whole := work / "whole").open("wb") as joined:
        for file in files:
            with xopen(file, "rb", threads=0) as content:
                joined.write(content.read())
    parts = split(whole)
    figures = {
        "s to unpack": least_seconds(lambda: [*map(split, files)]),
        "s to extract": least_seconds(extract),
        "million lines": sum(block.data.count(b"\n") for block in parts) / 1e6,
        "million facts": sum(len(blocks.extract(block, options).facts) for block in parts) / 1e6,
        "GB of shards": folder_bytes(extract()) / 1e9,
        "GB of store": kglink.load(work / "kg", whole, lang=lang, progress=False).info()["bytes"]
        / 1e9,
    }
    return {name: figure / whole.stat().st_size for name, figure in figures.items()}


if __name__ == "__main__":
    for dump, files in DUMPS.items():
        for lang in (None, ["en", "de"]):
            with tempfile.TemporaryDirectory() as work:
                figures = (f"{1e9 * v:.3g} {k}" for k, v in rates(files, Path(work), lang).items())
                print(f"{dump}, {','.join(lang or ['all'])}:", ", ".join(figures), flush=True)
