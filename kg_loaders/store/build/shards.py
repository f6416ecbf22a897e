"""Turns one block's facts into a shard: a folder of Parquet tables, keyed by hashes."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from kg_loaders.facts import Extract, Fact, Role
from kg_loaders.graph import NameKind
from kg_loaders.names import language_bit, without_qualifier, words
from kg_loaders.prefixes import expand
from kg_loaders.store.build.folder import flush_folder
from kg_loaders.store.columns import SEPARATOR
from kg_loaders.store.schema import LINKING, digest, value_digest

REPORTED_ERRORS = 20
_UNNAMED: dict[int, str] = {
    Role.TYPE: expand("rdf:type"),
    Role.SUPERCLASS: expand("rdfs:subClassOf"),
}
_POINTING = frozenset((*LINKING, Role.REDIRECT))
_HASH, _TEXT = pa.uint64(), pa.string()

# `o` is the hash of an object, or of a literal with its predicate.
TABLES = {
    "iris": pa.schema({"hash": _HASH, "iri": _TEXT}),
    "fields": pa.schema({"field": _HASH, "role": pa.uint8(), "predicate": _TEXT, "tag": _TEXT}),
    "facts": pa.schema({"s": _HASH, "role": pa.uint8(), "field": _HASH, "o": _HASH, "text": _TEXT}),
    "names": pa.schema(
        {"s": _HASH, "kind": pa.uint8(), "languages": pa.uint32()}
        | {"key": _HASH, "name": _TEXT, "words": _TEXT}
    ),
}


class _Hashes(dict[str, int]):
    def __missing__(self, text: str) -> int:
        self[text] = hashed = digest(text)
        return hashed


def write_shard(extract: Extract, folder: Path) -> None:
    """The folder appears only when it is complete."""
    unfinished = Path(tempfile.mkdtemp(dir=folder.parent, prefix="unfinished-"))
    for table, rows in _tables(extract.facts).items():
        schema = TABLES[table]
        columns = [*zip(*rows, strict=True)] or [()] * len(schema)
        pq.write_table(
            pa.table([*map(_array, columns, schema.types)], schema=schema),
            unfinished / f"{table}.parquet",
            use_dictionary=False,
            write_statistics=False,
        )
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
        if not folder.is_dir():  # else a worker of an interrupted run has just written the same
            raise
        shutil.rmtree(unfinished)


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()


def _array(column: Sequence, kind: pa.DataType) -> pa.Array:
    try:
        return pa.array(column, kind)
    except UnicodeEncodeError:  # a lone surrogate
        return pa.array([text and _valid(text) for text in column], kind)


def _tables(facts: Sequence[Fact]) -> dict[str, list[tuple]]:
    iris = _Hashes()
    fields: dict[tuple[int, str, str], tuple[int, int]] = {}
    names: dict[tuple[int, str, bool], int] = defaultdict(int)
    rows: list[tuple] = []
    last_name, alias, value = Role.ALIAS, Role.ALIAS, Role.VALUE
    for subject, role, predicate, text, tag in facts:
        s = iris[subject]
        if role <= last_name:
            text = text.replace(SEPARATOR, "\ufffd")
            names[s, text, role == alias] |= language_bit(tag)
            predicate = ""
        kind = (role, predicate, tag)
        if (known := fields.get(kind)) is None:
            known = fields[kind] = digest(f"{role:d} {predicate} {tag}"), int(role)
        field, number = known
        if role in _POINTING:
            rows.append((s, number, field, iris[text], None))
        else:
            text = text.replace(SEPARATOR, "\ufffd")
            o = value_digest(predicate, text) if role == value else None
            rows.append((s, number, field, o, text))
    return {
        "iris": [(hashed, iri) for iri, hashed in iris.items()],
        "fields": [
            (field, number, predicate or _UNNAMED.get(number, ""), tag)
            for (_, predicate, tag), (field, number) in fields.items()
        ],
        "facts": rows,
        "names": _name_rows(names),
    }


def _name_rows(names: dict[tuple[int, str, bool], int]) -> list[tuple]:
    """Each name, and for a label also its short form and its first and last word."""
    label, short, alias, part = map(int, NameKind)
    hashes = _Hashes()
    rows: list[tuple] = []

    def add(kind: int, name: str, parts: list[str]) -> None:
        if parts:
            key = hashes["".join(parts)]
            rows.append((s, kind, languages, key, name, " ".join(parts)))

    for (s, name, is_alias), languages in names.items():
        parts = words(name)
        add(alias if is_alias else label, name, parts)
        if is_alias:
            continue
        if (name.endswith((")", "）")) or ", " in name) and (
            bare := without_qualifier(name)
        ) != name:
            parts = words(bare)
            add(short, bare, parts)
        if 2 <= len(parts) <= 4:
            for word in (parts[0], parts[-1]):
                if len(word) > 1:
                    rows.append((s, part, languages, hashes[word], name, None))
    return rows
