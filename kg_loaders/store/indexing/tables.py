"""Streams the resolved graph out of DuckDB, sorted, into a layer's nodes, records and edges."""

from pathlib import Path

import numpy as np

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.store.indexing.database import Database, among
from kg_loaders.store.indexing.writers import Files, NodeNumbers, Numbers, Offsets, Texts
from kg_loaders.store.schema import NAMING, State

_TEXT_ROLES = (*NAMING, Role.DESCRIPTION, Role.ABSTRACT, Role.SAME_AS, Role.VALUE)


def write_nodes(db: Database, folder: Path) -> None:
    with Files(folder) as files:
        hashes = Numbers(files, "hashes.u64")
        for batch in db.batches("SELECT s FROM nodes ORDER BY s"):
            hashes.append(batch["s"])
    nodes = NodeNumbers(folder)
    db.run("""
        CREATE TABLE iris AS SELECT DISTINCT hash AS s, iri FROM shard_iris;
        CREATE TABLE spelt AS FROM iris JOIN nodes USING (s);
        DROP TABLE iris""")
    with Files(folder) as files:
        iris, entities = Texts(files, "iris"), Numbers(files, "entities.u32")
        targets = Numbers(files, "targets.u32")
        columns = {
            "state": Numbers(files, "states.u8"),
            "sitelinks": Numbers(files, "sitelinks.f64"),
            "degree": Numbers(files, "degrees.f64"),
            "popularity": Numbers(files, "popularities.f64"),
        }
        for batch in db.batches("FROM spelt ORDER BY s"):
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

        prominent = Numbers(files, "prominent.u32")
        query = f"""
            SELECT s FROM spelt WHERE state = {State.ENTITY}
            ORDER BY 1 + degree + popularity DESC, iri"""
        for batch in db.batches(query):
            prominent.append(nodes(batch["s"]))
    db.run("DROP TABLE spelt")


def write_records(db: Database, folder: Path) -> None:
    nodes = NodeNumbers(folder)
    with Files(folder) as files:
        fields = Texts(files, "fields")
        row = "concat(role, chr(0), predicate, chr(0), tag, chr(0)) AS text"
        for batch in db.batches(f"SELECT number, {row} FROM fields ORDER BY number"):
            fields.append(batch["number"].to_numpy(), batch["text"])
        fields.finish(db.column("SELECT count(*) FROM fields")[0])

        labels, records = Texts(files, "labels"), Texts(files, "records")
        query = f"""
            SELECT s, facts.role = {Role.LABEL} AS is_label,
                concat(if(is_label, tag, CASE WHEN facts.role = fields.role THEN number
                    ELSE alias_number END::VARCHAR), chr(0), text, chr(0)) AS text
            FROM facts JOIN fields USING (field) WHERE facts.role IN {among(_TEXT_ROLES)}
            ORDER BY s, place"""
        for batch in db.batches(query):
            ids, is_label = nodes(batch["s"]), batch["is_label"].to_numpy(zero_copy_only=False)
            labels.append(ids[is_label], batch["text"].filter(is_label))
            records.append(ids[~is_label], batch["text"].filter(~is_label))
        labels.finish(nodes.count)
        records.finish(nodes.count)

        hashes, holders = Numbers(files, "value-hashes.u64"), Numbers(files, "value-nodes.u32")
        query = f"SELECT DISTINCT o, s FROM facts WHERE role = {Role.VALUE} ORDER BY o, s"
        for batch in db.batches(query):
            hashes.append(batch["o"])
            holders.append(nodes(batch["s"]))
    db.run("DROP TABLE resolved")


def write_edges(db: Database, folder: Path) -> None:
    nodes = NodeNumbers(folder)
    for direction, near, far in (("outgoing", "s", "o"), ("incoming", "o", "s")):
        with Files(folder) as files:
            starts = Offsets(files, direction)
            fields = Numbers(files, f"{direction}-fields.u32")
            neighbours = Numbers(files, f"{direction}-nodes.u32")
            for batch in db.batches(f"FROM edges ORDER BY {near}, field, {far}"):
                starts.append(nodes(batch[near]))
                fields.append(batch["field"])
                neighbours.append(nodes(batch[far]))
            starts.finish(nodes.count)
    db.run("DROP TABLE edges")
