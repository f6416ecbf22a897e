"""Builds a layer from shards, within a fixed amount of memory."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from tqdm import tqdm

from kg_loaders.facts import Role
from kg_loaders.profiles.titles import title
from kg_loaders.readers.narrowing import narrow
from kg_loaders.readers.options import ReadOptions
from kg_loaders.store.build.extraction import Job, Shards
from kg_loaders.store.build.name_tables import write_names
from kg_loaders.store.build.resolution import among, resolve, scalar
from kg_loaders.store.build.shards import TABLES
from kg_loaders.store.build.tables import write_edges, write_nodes, write_records
from kg_loaders.store.build.writers import batches, parquet
from kg_loaders.store.schema import NAMING, POPULARITY, State

_MEGABYTES_A_THREAD = 200
_MOST_THREADS = 16


class Builder:
    """Holds the resolved graph, which can be questioned before it is written."""

    def __init__(self, db: duckdb.DuckDBPyConnection, shards: Shards, bar: tqdm) -> None:
        self._db, self._shards, self._bar = db, shards, bar
        self._read_shards()

    def name_articles(self, options: ReadOptions) -> None:
        """Calls an article that has a type or a text, but no name, what its IRI spells."""
        self._shards.extract(self._title_jobs(options))
        self._read_shards()

    def resolve(self, excluded: Collection[str] = (), classes: Collection[str] = ()) -> None:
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
        for step in (write_nodes, write_records, write_edges, write_names):
            step(self._db, folder)
            self._bar.update()

    def _read_shards(self) -> None:
        for table in TABLES:
            parquet(self._db, self._shards.files(table)).create_view(f"shard_{table}")

    def _title_jobs(self, options: ReadOptions) -> Iterator[Job]:
        self._db.execute(f"""
            CREATE TABLE unnamed AS SELECT s AS hash FROM shard_facts
            WHERE role IN {among((Role.TYPE, Role.DESCRIPTION, Role.ABSTRACT))}
            EXCEPT SELECT s FROM shard_facts WHERE role IN {among(NAMING)}""")
        query = "SELECT DISTINCT iri FROM shard_iris SEMI JOIN unnamed USING (hash) ORDER BY iri"
        for batch in batches(self._db.sql(query)):
            iris = batch["iri"].to_pylist()
            facts = [(iri, Role.LABEL, "", *name) for iri in iris if (name := title(iri))]
            if facts := narrow(facts, options):
                yield Job.of(facts)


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
            yield Builder(db, shards, bar)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise OSError(str(error)) from error
