"""Builds a layer from shards, within a fixed amount of memory."""

import glob
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from tqdm import tqdm

from kg_loaders.facts import Role
from kg_loaders.store import text_index
from kg_loaders.store.build import tables
from kg_loaders.store.build.extraction import Shards
from kg_loaders.store.build.resolution import among, resolve, scalar
from kg_loaders.store.build.shards import TABLES
from kg_loaders.store.schema import NAMING, POPULARITY, State

_MEGABYTES_A_THREAD = 200
_MOST_THREADS = 16


class Builder:
    """Holds the resolved graph, which can be questioned before it is written."""

    def __init__(self, db: duckdb.DuckDBPyConnection, threads: int, bar: tqdm) -> None:
        self._db, self._threads, self._bar = db, threads, bar

    def resolve(self, excluded: Collection[str], classes: Collection[str]) -> None:
        # A redirect's names become aliases, so each name's field points at its alias field.
        self._db.execute(f"""
            CREATE TABLE fields AS
            WITH seen AS (SELECT DISTINCT * FROM shard_fields WHERE role < {POPULARITY}),
            numbered AS (
                SELECT *, (row_number() OVER (ORDER BY role, predicate, tag) - 1)::INT AS number
                FROM (SELECT role, predicate, tag FROM seen
                    UNION SELECT {Role.ALIAS}, '', tag FROM seen WHERE role IN {among(NAMING)}))
            SELECT field, own.*, alias.number AS alias_number
            FROM numbered own LEFT JOIN seen USING (role, predicate, tag)
            LEFT JOIN numbered alias ON alias.role = {Role.ALIAS} AND alias.tag = own.tag""")
        resolve(self._db, excluded, classes)
        self._bar.update()

    def count_entities(self) -> int:
        return scalar(self._db, f"SELECT count(*) FROM nodes WHERE state = {State.ENTITY}")

    def top_prior(self) -> float:
        query = f"SELECT max(1 + degree + popularity) FROM nodes WHERE state = {State.ENTITY}"
        return scalar(self._db, query) or 1.0

    def literal_predicates(self) -> list[str]:
        """The commonest predicates with literal values, among which a label may hide."""
        rows = self._db.execute(f"""
            SELECT predicate FROM shard_facts JOIN fields USING (field)
            WHERE fields.role = {Role.VALUE}
            GROUP BY predicate ORDER BY count(*) DESC, predicate LIMIT 10""")
        return [predicate for (predicate,) in rows.fetchall()]

    def write(self, folder: Path) -> None:
        for step in (tables.write_nodes, tables.write_records, tables.write_edges):
            step(self._db, folder)
            self._bar.update()
        self._db.execute("DROP TABLE edges")
        names = tables.write_names(self._db, folder)
        text_index.write(folder / "text", names, max(1, self._threads // 4))
        self._bar.update()


@contextmanager
def builder(shards: Shards, spill: Path, workers: int, progress: bool) -> Iterator[Builder]:
    shards.drop_others()
    threads = min(workers, _MOST_THREADS)
    config: dict = {
        "threads": threads,
        "memory_limit": f"{max(2, threads) * _MEGABYTES_A_THREAD}MB",
        "temp_directory": str(spill),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
    }
    try:
        with (
            duckdb.connect(config=config) as db,
            tqdm(desc="Indexing", total=5, unit="step", disable=not progress) as bar,
        ):
            db.execute("SET enable_progress_bar = false")
            for table in TABLES:
                files = [glob.escape(file) for file in shards.files(table)]
                db.read_parquet(files, hive_partitioning=False).create_view(f"shard_{table}")
            yield Builder(db, threads, bar)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise OSError(str(error)) from error
