"""Builds a layer from shards, within a fixed amount of memory."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from kg_loaders.facts import Role
from kg_loaders.profiles.titles import title
from kg_loaders.readers.narrowing import narrow
from kg_loaders.readers.options import ReadOptions
from kg_loaders.store.indexing.bundles import bundled
from kg_loaders.store.indexing.database import Database, among, database
from kg_loaders.store.indexing.extraction import Job, Shards
from kg_loaders.store.indexing.name_tables import write_names
from kg_loaders.store.indexing.resolution import resolve
from kg_loaders.store.indexing.shards import TABLES
from kg_loaders.store.indexing.tables import write_edges, write_nodes, write_records
from kg_loaders.store.schema import NAMING, POPULARITY, State


class Builder:
    """Holds the resolved graph, which can be questioned before it is written."""

    def __init__(self, db: Database, shards: Shards, spill: Path, bar: tqdm) -> None:
        self._db, self._shards, self._spill, self._bar = db, shards, spill, bar
        self._files: dict[str, list[str]] = {table: [] for table in TABLES}
        self._shards_read = 0
        self._read_shards()

    def name_articles(self, options: ReadOptions) -> None:
        """Calls an article that has a type or a text, but no name, what its IRI spells."""
        self._shards.extract(self._title_jobs(options))
        self._read_shards()

    def resolve(self, excluded: Collection[str] = (), classes: Collection[str] = ()) -> None:
        # A redirect's names become aliases, so each name's field points at its alias field.
        self._db.run(f"""
            CREATE TABLE fields AS
            WITH seen AS (
                SELECT DISTINCT * EXCLUDE (place) FROM shard_fields WHERE role < {POPULARITY}),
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
        return self._db.column(f"SELECT count(*) FROM nodes WHERE state = {State.ENTITY}")[0]

    def left_out(self) -> dict[str, int]:
        """How many subjects are no entities, by the reason."""
        states = {
            "have no name": State.NAMELESS,
            "are other names of an entity": State.REDIRECT,
            "are properties or classes of the data": State.VOCABULARY,
            "are not of the wanted classes": State.OUTSIDE,
        }
        tables = {why: f"nodes WHERE state = {state}" for why, state in states.items()}
        tables["are deprecated, or are pages such as lists and categories"] = "excluded"
        counts = {why: self._db.column(f"SELECT count(*) FROM {t}")[0] for why, t in tables.items()}
        return {why: count for why, count in counts.items() if count}

    def top_prior(self) -> float:
        query = f"SELECT max(1 + degree + popularity) FROM nodes WHERE state = {State.ENTITY}"
        return self._db.column(query)[0] or 1.0

    def literal_predicates(self) -> list[str]:
        """The commonest predicates with literal values, among which a label may hide."""
        return self._db.column(f"""
            SELECT predicate FROM shard_facts JOIN fields USING (field)
            WHERE fields.role = {Role.VALUE}
            GROUP BY predicate ORDER BY count(*) DESC, predicate LIMIT 10""")

    def write(self, folder: Path) -> None:
        for step in (write_nodes, write_records, write_edges, write_names):
            step(self._db, folder)
            self._bar.update()

    def _read_shards(self) -> None:
        for table, files in self._files.items():
            new = self._shards.files(table)[self._shards_read :]
            files += bundled(new, self._spill, self._db.threads)
            self._db.view(f"shard_{table}", files)
        self._shards_read = len(self._shards.sources)

    def _title_jobs(self, options: ReadOptions) -> Iterator[Job]:
        self._db.run(f"""
            CREATE TABLE unnamed AS SELECT s AS hash FROM shard_facts
            WHERE role IN {among((*NAMING, Role.TYPE, Role.DESCRIPTION, Role.ABSTRACT))}
            GROUP BY s HAVING NOT bool_or(role IN {among(NAMING)})""")
        query = "SELECT DISTINCT iri FROM shard_iris SEMI JOIN unnamed USING (hash) ORDER BY iri"
        for batch in self._db.batches(query):
            iris = batch["iri"].to_pylist()
            facts = [(iri, Role.LABEL, "", *name) for iri in iris if (name := title(iri))]
            if facts := narrow(facts, options):
                yield Job.of(facts)


@contextmanager
def builder(shards: Shards, spill: Path, progress: bool) -> Iterator[Builder]:
    shards.drop_others()
    with (
        database(spill, shards.workers) as db,
        tqdm(desc="Indexing", total=5, unit="step", disable=not progress) as bar,
    ):
        yield Builder(db, shards, spill, bar)
