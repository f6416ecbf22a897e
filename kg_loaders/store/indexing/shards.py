"""Turns one block's facts into a shard: a folder of Parquet tables, keyed by hashes."""

import shutil
import tempfile
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kg_loaders.facts import POINTING, Extract, Fact, Role
from kg_loaders.names import language_bit
from kg_loaders.prefixes import expand
from kg_loaders.store.columns import SEPARATOR
from kg_loaders.store.indexing.arrays import coded, digests, firsts
from kg_loaders.store.indexing.folder import flush_folder
from kg_loaders.store.indexing.name_rows import name_rows
from kg_loaders.store.schema import LINKING, NAMING, digest

REPORTED_ERRORS = 20
TABLES = ("iris", "fields", "facts", "names")
_UNNAMED: dict[int, str] = {
    Role.TYPE: expand("rdf:type"),
    Role.SUPERCLASS: expand("rdfs:subClassOf"),
}
_FIELDS = pa.schema(
    {"field": pa.uint64(), "role": pa.uint8(), "predicate": pa.string(), "tag": pa.string()}
)


def write_shard(extract: Extract, folder: Path) -> None:
    """The folder appears only when it is complete."""
    unfinished = Path(tempfile.mkdtemp(dir=folder.parent, prefix="unfinished-"))
    for name, table in zip(TABLES, _tables(extract.facts), strict=True):
        file = unfinished / f"{name}.parquet"
        pq.write_table(table, file, use_dictionary=False, write_statistics=False)
    report = {
        "records": extract.records,
        "skipped": len(extract.skipped),
        "errors": [_valid(error) for error in extract.skipped[:REPORTED_ERRORS]],
    }
    (unfinished / "report.json").write_bytes(orjson.dumps(report))
    flush_folder(unfinished)
    try:
        unfinished.rename(folder)
    except OSError:
        if not folder.is_dir():  # else another worker has just written the same
            raise
        shutil.rmtree(unfinished)


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()


def _texts(facts: Sequence[Fact], part: int) -> pa.Array:
    column = [*map(itemgetter(part), facts)]
    try:
        return pa.array(column, pa.string())
    except UnicodeEncodeError:  # a lone surrogate
        return pa.array(map(_valid, column), pa.string())


def _tables(facts: Sequence[Fact]) -> tuple[pa.Table, ...]:
    """In `facts`, `o` is the hash of an object, or of a literal with its predicate."""
    subjects, predicates, texts, tags = (_texts(facts, part) for part in (0, 2, 3, 4))
    roles = np.frombuffer(bytes(map(itemgetter(1), facts)), np.uint8)
    names, points = np.isin(roles, NAMING), np.isin(roles, (*LINKING, *POINTING))
    values = roles == Role.VALUE

    codes, iris = coded(pa.concat_arrays([subjects, texts.filter(points)]))
    hashes = digests(iris)
    s, o = hashes[codes[: len(facts)]], np.zeros(len(facts), np.uint64)
    o[points] = hashes[codes[len(facts) :]]
    texts = pc.replace_substring(pc.if_else(points, None, texts), SEPARATOR, "\ufffd")
    o[values] = digests(
        pc.binary_join_element_wise(predicates.filter(values), texts.filter(values), " ")
    )

    codes, _ = coded(pa.array((coded(predicates)[0] << 28 | coded(tags)[0]) << 8 | roles))
    at = firsts(codes)
    fields = _fields(roles[at].tolist(), predicates.take(at).to_pylist(), tags.take(at).to_pylist())
    bits = np.array([*map(language_bit, fields["tag"].to_pylist())], np.uint32)[codes]
    field = fields["field"].to_numpy()[codes]
    return (
        pa.table({"hash": hashes, "iri": iris}),
        fields,
        pa.table({"s": s, "role": roles, "field": field, "o": o, "text": texts}),
        name_rows(s[names], texts.filter(names), roles[names] == Role.ALIAS, bits[names]),
    )


def _fields(roles: list[int], predicates: list[str], tags: list[str]) -> pa.Table:
    rows = []
    for role, predicate, tag in zip(roles, predicates, tags, strict=True):
        predicate = "" if role in NAMING else predicate
        field = digest(f"{role} {predicate} {tag}")
        rows.append((field, role, predicate or _UNNAMED.get(role, ""), tag))
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(_FIELDS)))
