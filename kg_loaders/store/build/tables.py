"""Streams the resolved graph out of DuckDB, sorted, into the files of a layer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection as Database

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.graph import NameKind
from kg_loaders.store.build.resolution import among, scalar
from kg_loaders.store.build.writers import Files, Numbers, Offsets, Texts
from kg_loaders.store.columns import numbers
from kg_loaders.store.schema import KIND_WEIGHTS, NAMING, State

ENTITIES_FOR_A_PART = 20
_TEXT_ROLES = (*NAMING, Role.DESCRIPTION, Role.ABSTRACT, Role.SAME_AS, Role.VALUE)


def _batches(db: Database, query: str) -> Iterator[pa.RecordBatch]:
    return (batch for batch in db.sql(query).to_arrow_reader(50_000) if batch.num_rows)


class _Nodes:
    """Turns hashes into node numbers. Both have the same order, so no join is needed."""

    def __init__(self, folder: Path) -> None:
        self._hashes = np.asarray(numbers(folder / "hashes.u64"))
        self.count = len(self._hashes)

    def __call__(self, hashes: pa.Array) -> np.ndarray:
        return self._hashes.searchsorted(hashes.to_numpy())


def write_nodes(db: Database, folder: Path) -> None:
    with Files(folder) as files:
        hashes = Numbers(files, "hashes.u64")
        for batch in _batches(db, "SELECT s FROM nodes ORDER BY s"):
            hashes.append(batch["s"])
    nodes = _Nodes(folder)
    with Files(folder) as files:
        iris, entities = Texts(files, "iris"), Numbers(files, "entities.u32")
        targets = Numbers(files, "targets.u32")
        columns = {
            "state": Numbers(files, "states.u8"),
            "sitelinks": Numbers(files, "sitelinks.f64"),
            "degree": Numbers(files, "degrees.f64"),
            "popularity": Numbers(files, "popularities.f64"),
        }
        query = "FROM nodes JOIN (SELECT DISTINCT hash AS s, iri FROM shard_iris) USING (s)"
        for batch in _batches(db, f"{query} ORDER BY s"):
            ids = nodes(batch["s"])
            if ids[-1] != targets.count + len(ids) - 1:
                twin = batch["iri"][int(np.argmax(ids != targets.count + np.arange(len(ids))))]
                raise KglinkError(f"Another IRI has the same hash as {twin}. Leave out that one.")
            iris.append(ids, batch["iri"])
            entities.append(ids[batch["state"].to_numpy() == State.ENTITY])
            targets.append(nodes(batch["target"]))
            for name, column in columns.items():
                column.append(batch[name])
        iris.finish(nodes.count)


def write_records(db: Database, folder: Path) -> None:
    nodes = _Nodes(folder)
    with Files(folder) as files:
        fields = Texts(files, "fields")
        row = "concat(role, chr(0), predicate, chr(0), tag, chr(0)) AS text"
        for batch in _batches(db, f"SELECT number, {row} FROM fields ORDER BY number"):
            fields.append(batch["number"].to_numpy(), batch["text"])
        fields.finish(scalar(db, "SELECT count(*) FROM fields"))

        labels, records = Texts(files, "labels"), Texts(files, "records")
        query = f"""
            SELECT s, facts.role = {Role.LABEL} AS is_label,
                concat(if(is_label, tag, CASE WHEN facts.role = fields.role THEN number
                    ELSE alias_number END::VARCHAR), chr(0), text, chr(0)) AS text
            FROM facts JOIN fields USING (field) WHERE facts.role IN {among(_TEXT_ROLES)}
            ORDER BY s, place"""
        for batch in _batches(db, query):
            ids, is_label = nodes(batch["s"]), batch["is_label"].to_numpy(zero_copy_only=False)
            labels.append(ids[is_label], batch["text"].filter(is_label))
            records.append(ids[~is_label], batch["text"].filter(~is_label))
        labels.finish(nodes.count)
        records.finish(nodes.count)

        hashes, holders = Numbers(files, "value-hashes.u64"), Numbers(files, "value-nodes.u32")
        query = f"SELECT DISTINCT o, s FROM facts WHERE role = {Role.VALUE} ORDER BY o, s"
        for batch in _batches(db, query):
            hashes.append(batch["o"])
            holders.append(nodes(batch["s"]))


def write_edges(db: Database, folder: Path) -> None:
    nodes = _Nodes(folder)
    for direction, near, far in (("outgoing", "s", "o"), ("incoming", "o", "s")):
        with Files(folder) as files:
            starts = Offsets(files, direction)
            fields = Numbers(files, f"{direction}-fields.u32")
            neighbours = Numbers(files, f"{direction}-nodes.u32")
            for batch in _batches(db, f"FROM edges ORDER BY {near}, field, {far}"):
                starts.append(nodes(batch[near]))
                fields.append(batch["field"])
                neighbours.append(nodes(batch[far]))
            starts.finish(nodes.count)


def _choose_postings(db: Database) -> None:
    """One posting for each key and entity. Each step is a table, so that it has all the memory."""
    db.execute(f"""
        CREATE TABLE best AS
        SELECT key, s, min((kind::UBIGINT << 56) | place) AS best, bit_or(languages) AS languages
        FROM names GROUP BY key, s;

        CREATE TABLE ranked AS
        SELECT key, s, (best >> 56)::UTINYINT AS kind, best & {(1 << 56) - 1}::UBIGINT AS place,
            languages, 1 + degree + popularity AS prior
        FROM best JOIN nodes USING (s) WHERE state = {State.ENTITY};
        DROP TABLE best;

        CREATE TABLE kept AS FROM ranked WHERE kind = {NameKind.PART}
        QUALIFY rank() OVER (PARTITION BY key ORDER BY prior DESC, s) <= {ENTITIES_FOR_A_PART};
        INSERT INTO kept FROM ranked WHERE kind != {NameKind.PART};
        DROP TABLE ranked;

        CREATE TABLE postings AS
        SELECT kept.* EXCLUDE (place), name, words,
            prior * {[*KIND_WEIGHTS.values()]}[kept.kind + 1] AS likelihood
        FROM kept JOIN shard_names USING (place);
        DROP TABLE kept""")


def write_names(db: Database, folder: Path) -> Iterator[tuple[int, str, float]]:
    """Writes the exact index, yielding for the text index each slot that has a whole name."""
    _choose_postings(db)
    query = "FROM postings ORDER BY key, likelihood DESC, s"
    nodes = _Nodes(folder)
    with Files(folder) as files:
        keys, starts = Numbers(files, "keys.u64"), Offsets(files, "postings")
        holders, names = Numbers(files, "posting-nodes.u32"), Texts(files, "posting-names")
        kinds = Numbers(files, "posting-kinds.u8")
        languages = Numbers(files, "posting-languages.u32")
        last_key, last_whole = None, -1
        for batch in _batches(db, query):
            key = batch["key"].to_numpy()
            is_first = np.r_[key[0] != last_key, key[1:] != key[:-1]]
            slots = keys.count - 1 + is_first.cumsum()
            keys.append(key[is_first])
            starts.append(slots)
            names.append(holders.count + np.arange(len(key)), batch["name"])
            holders.append(nodes(batch["s"]))
            kinds.append(batch["kind"])
            languages.append(batch["languages"])

            whole = np.flatnonzero(batch["kind"].to_numpy() != NameKind.PART)
            best = whole[np.diff(slots[whole], prepend=last_whole) != 0]
            words, priors = batch["words"].take(best), batch["prior"].to_numpy()[best]
            yield from zip(slots[best].tolist(), words.to_pylist(), priors.tolist(), strict=True)
            last_key, last_whole = key[-1], slots[best[-1]] if len(best) else last_whole
        starts.finish(keys.count)
        names.finish(holders.count)
