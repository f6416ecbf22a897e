import json
import shutil

import pytest

import kglink
from kglink.rankers.folder import MANIFEST, SHIPPED, WEIGHTS


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "fast", tmp_path / "mine")


def test_a_folder_links_as_the_ranker_in_it(folder):
    assert kglink.link("Oslo", "demo", folder) == kglink.link("Oslo", "demo", "fast")


def test_a_newer_format_asks_for_an_upgrade(folder):
    manifest = json.loads((folder / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(kglink.KglinkError, match="mine was written by a newer kglink"):
        kglink.Linker("demo", folder)


@pytest.mark.parametrize("name", [MANIFEST, WEIGHTS])
def test_a_damaged_folder_is_named(folder, name):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(kglink.KglinkError, match=r"mine is damaged.*train it again"):
        kglink.Linker("demo", folder)
