"""The quick ways of the build, against slow and obvious ones."""

import io
import shutil
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg_loaders.load import load
from kg_loaders.names import words
from kg_loaders.store.indexing import sorting, writers
from kg_loaders.store.indexing.arrays import digests
from kg_loaders.store.indexing.name_rows import split_words
from kg_loaders.store.schema import digest

JOINING = "aΣßİ½ ¨-ﾞｶか゛東\u0301\u0345\u3099\u200d\u0640क\u093cिกำ\u1100\u1161\u11a8가ㅏ"


def assert_spelt_as_words(names):
    found = split_words(pa.array(names, pa.string())).to_pylist()
    assert found == [words(name) or [""] for name in names]


@given(st.lists(st.text()))
def test_any_name_is_split_and_hashed_as_a_query_is(names):
    assert_spelt_as_words(names)
    assert digests(pa.array(names, pa.string())).tolist() == [*map(digest, names)]


def test_characters_that_change_their_neighbours():
    assert_spelt_as_words([a + b + c for a in JOINING for b in JOINING for c in JOINING])
    composed = [c for c in map(chr, range(0x10000)) if unicodedata.decomposition(c)]
    assert_spelt_as_words([f"{c}東{c}{unicodedata.normalize('NFD', c)}" for c in composed])


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_items_are_sorted_across_runs(monkeypatch, count):
    monkeypatch.setattr(sorting, "RUN_ITEMS", 300)
    items = np.random.default_rng(0).integers(1 << 64, size=count, dtype=np.uint64)
    items[::3], items[::7] = 0, (1 << 64) - 1
    sorter = sorting.ItemSorter(io.BytesIO())
    for part in np.array_split(items, 40):
        sorter.append(part)
    assert np.concatenate([*map(np.sort, sorter.ranges())]).tolist() == sorted(items.tolist())


@pytest.mark.parametrize("bits", [1, 24])
def test_hashes_become_their_places(tmp_path, monkeypatch, bits):
    monkeypatch.setattr(writers, "_MOST_BITS", bits)
    random = np.random.default_rng(0)
    hashes = np.sort(random.integers(1 << 64, size=500, dtype=np.uint64))
    hashes.tofile(tmp_path / "hashes.u64")
    nodes = random.integers(500, size=2000)
    assert writers.NodeNumbers(tmp_path)(pa.array(hashes[nodes])).tolist() == nodes.tolist()


def test_a_kill_while_shards_are_deleted_spoils_no_rerun(turtle, tmp_path, monkeypatch):
    source, rmtree = turtle(':a rdfs:label "A" .'), shutil.rmtree

    def killed(folder, **options):
        for file in folder.glob("shards/*/facts.parquet"):
            file.unlink()
            raise KeyboardInterrupt
        rmtree(folder, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", killed)
        load(tmp_path / "store", source, progress=False)
    assert len(load(tmp_path / "store", source, progress=False)) == 1
    assert sum(entry.is_dir() for entry in (tmp_path / "store").iterdir()) == 1
