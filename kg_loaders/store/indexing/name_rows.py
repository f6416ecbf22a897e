"""Finds the keys under which a block's names are indexed, a column at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from kg_loaders.graph import NameKind
from kg_loaders.names import without_qualifier, words
from kg_loaders.store.indexing.arrays import coded, digests, end_to_end, firsts

Kinds = NameKind | np.ndarray  # one for all rows, or one for each

_JOINS = "\0"
_JOINING = regex.compile(r" ?[\p{M}\u1160-\u11ff]")  # marks, and Hangul's vowels and endings


class _Spellings(dict[int, str]):
    """What `words` makes of each character, or `_JOINS` if that depends on the one before it."""

    def __missing__(self, code: int) -> str:
        spelt = " ".join(words(f"0{chr(code)}0"))[1:-1]
        self[code] = _JOINS if _JOINING.match(spelt) else spelt
        return self[code]


_SPELLINGS = _Spellings()
_ASCII_SPELLINGS = bytes(ord(_SPELLINGS[code]) for code in range(128)).ljust(256)


def split_words(names: pa.Array) -> pa.ListArray:
    """As `words`, in a fraction of the time. A name without words gets one that is empty."""
    data, bounds = end_to_end(names)
    buffers = map(pa.py_buffer, (bounds, bytes(data).translate(_ASCII_SPELLINGS)))
    spelt = pa.LargeStringArray.from_buffers(len(names), *buffers).cast(pa.string())
    is_other = pc.invert(pc.string_is_ascii(names))
    others = [
        " ".join(words(name)) if _JOINS in (plain := name.translate(_SPELLINGS)) else plain
        for name in names.filter(is_other).to_pylist()
    ]
    spelt = pc.replace_with_mask(spelt, is_other, pa.array(others, pa.string()))
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(spelt))


def name_rows(s: np.ndarray, names: pa.Array, is_alias: np.ndarray, bits: np.ndarray) -> pa.Table:
    """Each name, and for a label also its short form and its first and last word.

    The arguments have an item for each fact that names something; `bits` is its language.
    """
    owners = np.cumsum(np.diff(s, prepend=s[:1]) != 0)  # DuckDB merges those that are apart
    groups, _ = coded(pa.array((owners << 32 | coded(names)[0]) << 1 | is_alias))
    at = firsts(groups)
    languages = np.zeros(len(at), np.uint32)
    np.bitwise_or.at(languages, groups, bits)
    named = pa.record_batch({"s": s[at], "languages": languages, "name": names.take(at)})
    is_label, parts = ~is_alias[at], split_words(named["name"])
    wholes = _spelt(named, np.where(is_label, NameKind.LABEL, NameKind.ALIAS), parts)

    at, bare = _shortened(named["name"], is_label)
    short_parts = split_words(bare)
    shorts = _spelt(named.take(at).set_column(2, "name", bare), NameKind.SHORT, short_parts)

    shortest = np.arange(len(named))
    shortest[at] = len(named) + np.arange(len(at))
    at, ends = _end_words(pa.concat_arrays([parts, short_parts]).take(shortest), is_label)
    no_words = pa.nulls(len(at), pa.string())
    return pa.Table.from_batches(
        [wholes, shorts, _keyed(named.take(at), NameKind.PART, ends, no_words)]
    )


def _shortened(names: pa.Array, is_label: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """The places of the labels that have a qualifier, and those labels without it."""
    at = np.flatnonzero(is_label & np.asarray(pc.match_substring_regex(names, "[)）]$|, ")))
    bare = pa.array(map(without_qualifier, names.take(at).to_pylist()), pa.string())
    differs = np.asarray(pc.not_equal(bare, names.take(at)))
    return at[differs], bare.filter(differs)


def _end_words(parts: pa.ListArray, is_label: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """The first and last word of the labels of 2 to 4 words, after the places of their labels."""
    starts = parts.offsets.to_numpy()
    at = np.flatnonzero(is_label & np.isin(np.diff(starts), (2, 3, 4)))
    ends = parts.values.take(np.stack([starts[at], starts[at + 1] - 1], axis=1).ravel())
    is_long = pc.utf8_length(ends).to_numpy() > 1
    return at.repeat(2)[is_long], ends.filter(is_long)


def _spelt(named: pa.RecordBatch, kind: Kinds, parts: pa.ListArray) -> pa.RecordBatch:
    keys = pc.binary_join(parts, "")
    return _keyed(named, kind, keys, pc.binary_join(parts, " ")).filter(pc.not_equal(keys, ""))


def _keyed(named: pa.RecordBatch, kind: Kinds, keys: pa.Array, spelt: pa.Array) -> pa.RecordBatch:
    kinds = np.full(len(named), kind, np.uint8)
    return pa.record_batch(
        [*named.columns, kinds, digests(keys), spelt], [*named.column_names, "kind", "key", "words"]
    )
