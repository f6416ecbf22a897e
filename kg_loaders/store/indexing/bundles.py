"""Joins Parquet files if they are many: DuckDB needs 7 kB for each, and Wikidata has 375,000."""

import secrets
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from kg_loaders.store.indexing.threads import in_threads

MOST_FILES = 4_000


def bundled(files: list[str], folder: Path, threads: int) -> list[str]:
    """Few enough files, which have the same rows in the same order."""
    if len(files) <= MOST_FILES:
        return files
    folder.mkdir(parents=True, exist_ok=True)
    size = len(files) // MOST_FILES + 1
    groups = (files[start : start + size] for start in range(0, len(files), size))
    return [*in_threads(partial(_bundle, folder), groups, threads)]


def _bundle(folder: Path, files: list[str]) -> str:
    bundle = folder / f"{secrets.token_hex(8)}.parquet"
    schema = pq.read_schema(files[0])
    with pq.ParquetWriter(bundle, schema, use_dictionary=False, write_statistics=False) as writer:
        for file in files:
            with pq.ParquetFile(file) as part:
                writer.write_table(part.read(use_threads=False))
    return str(bundle)
