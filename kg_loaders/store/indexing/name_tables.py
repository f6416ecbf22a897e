"""Writes a layer's exact index, and from its names the indexes for fuzzy and word search."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_loaders.graph import NameKind
from kg_loaders.store import signatures
from kg_loaders.store.indexing.arrays import coded, digests, end_to_end
from kg_loaders.store.indexing.database import Database
from kg_loaders.store.indexing.sorting import ItemSorter
from kg_loaders.store.indexing.threads import in_threads
from kg_loaders.store.indexing.writers import Files, NodeNumbers, Numbers, Offsets, Sorter, Texts
from kg_loaders.store.schema import KIND_WEIGHTS, State

ENTITIES_FOR_A_PART = 20


def write_names(db: Database, folder: Path) -> None:
    spellings = Sorter(db, folder / "spellings.parquet")
    _choose_postings(db)
    _write_exact_index(db, folder, spellings)
    _write_text_index(folder, spellings, db.threads)


def _choose_postings(db: Database) -> None:
    """One posting for each key and entity. Each step is a table, so that it has all the memory."""
    db.run(f"""
        CREATE TABLE best AS
        SELECT key, s, min((kind::UBIGINT << 56) | place) AS best, bit_or(languages) AS languages
        FROM names GROUP BY key, s;
        DROP TABLE names;

        CREATE TABLE ranked AS
        SELECT key, s, (best >> 56)::UTINYINT AS kind, best & {(1 << 56) - 1}::UBIGINT AS place,
            languages, 1 + degree + popularity AS prior
        FROM best JOIN nodes USING (s) WHERE state = {State.ENTITY};
        DROP TABLE best;

        CREATE TABLE kept AS SELECT place, s, kind, languages, prior
        FROM ranked WHERE kind = {NameKind.PART}
        QUALIFY rank() OVER (PARTITION BY key ORDER BY prior DESC, s) <= {ENTITIES_FOR_A_PART};
        INSERT INTO kept SELECT place, s, kind, languages, prior
        FROM ranked WHERE kind != {NameKind.PART};
        DROP TABLE ranked;

        CREATE TABLE postings AS
        SELECT kept.* EXCLUDE (place, prior), key, name, words,
            prior * {[*KIND_WEIGHTS.values()]}[kept.kind + 1] AS likelihood
        FROM shard_names JOIN kept USING (place);
        DROP TABLE kept""")


def _write_exact_index(db: Database, folder: Path, spellings: Sorter) -> None:
    """Also collects the best whole name of each slot."""
    nodes = NodeNumbers(folder)
    with Files(folder) as files:
        keys, starts = Numbers(files, "keys.u64"), Offsets(files, "postings")
        holders, names = Numbers(files, "posting-nodes.u32"), Texts(files, "posting-names")
        kinds = Numbers(files, "posting-kinds.u8")
        languages = Numbers(files, "posting-languages.u32")
        last_key, last_whole = None, -1
        for batch in db.batches("FROM postings ORDER BY key, likelihood DESC, s"):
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
            spellings.append(
                slot=slots[best],
                **{c: batch[c].take(best) for c in ("words", "likelihood", "languages")},
            )
            last_key, last_whole = key[-1], slots[best[-1]] if len(best) else last_whole
        starts.finish(keys.count)
        names.finish(holders.count)
    db.run("DROP TABLE postings")


def _write_text_index(folder: Path, spellings: Sorter, threads: int) -> None:
    with Files(folder) as files:
        indexes = {name: ItemSorter(files.scratch()) for name in ("signatures", "words")}
        texts, slots = Texts(files, "spellings"), Numbers(files, "spelling-slots.u32")
        lengths = Numbers(files, "spelling-lengths.u8")

        def written() -> Iterator[tuple[pa.ListArray, np.ndarray]]:
            for batch in spellings.sorted("likelihood DESC, bit_count(languages) DESC, slot"):
                names = slots.count + np.arange(len(batch))
                words = pc.ascii_split_whitespace(batch["words"])
                texts.append(names, batch["words"])
                slots.append(batch["slot"])
                lengths.append(words.value_lengths().to_numpy().clip(max=255))
                yield words, names.astype(np.uint64)

        for pair in in_threads(
            lambda b: (_signature_items(*b), _word_items(*b)), written(), threads
        ):
            for index, items in zip(indexes.values(), pair, strict=True):
                index.append(items)
        texts.finish(slots.count)
        for name, index in indexes.items():
            column = Numbers(files, f"{name}.u64")
            for items in in_threads(np.sort, index.ranges(), threads):
                column.append(items)


def _signature_items(words: pa.ListArray, names: np.ndarray) -> np.ndarray:
    keys = pc.binary_join(words, "")
    lengths = pc.utf8_length(keys).to_numpy()
    items = [np.empty(0, np.uint64)]
    for length in np.unique(lengths[lengths <= signatures.LONGEST_KEY]).tolist():
        rows = np.flatnonzero(lengths == length)
        text = str(end_to_end(keys.take(rows))[0], "utf-8")
        hashes = signatures.of_keys(signatures.code_points(text).reshape(-1, length))
        items.append((hashes << 32 | names[rows, None]).ravel())
    return np.concatenate(items)


def _word_items(words: pa.ListArray, names: np.ndarray) -> np.ndarray:
    codes, distinct = coded(words.flatten())
    owners = names[words.value_parent_indices().to_numpy()]
    items = np.sort((digests(distinct) >> 32 << 32)[codes] | owners)
    return items[np.r_[True, items[1:] != items[:-1]]]
