"""Ranker folders, old and damaged.

`format-N/KIND.jsonl` has the links that `format-N/KIND` gave on namesakes.ttl, on which it was
trained. Only format 2's `default` and `fast` were not: they are the ones that 0.2.0 shipped.
Never write them again: add a folder for each new format or kind.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import kglink
from kglink import KglinkError
from kglink.rankers.folder import FORMAT, MANIFEST, WEIGHTS, Saved, load_ranker

HERE = Path(__file__).parent
KEPT = sorted(manifest.parent for manifest in HERE.glob(f"format-*/*/{MANIFEST}"))
REBUILT = [HERE / "format-1" / kind for kind in ("default", "fast")]  # by `kglink train --from`
OPENED = [folder for folder in KEPT if folder not in REBUILT]
DAMAGED = r"(?s)mine cannot be loaded\. It is damaged.*train it again"


@pytest.fixture(scope="module")
def kg(tmp_path_factory):
    store = tmp_path_factory.mktemp("rankers") / "store"
    return kglink.load(store, HERE / "namesakes.ttl", workers=1, progress=False)


def name_of(folder):
    return f"{folder.parent.name}-{folder.name}"


@pytest.fixture(params=OPENED, ids=name_of)
def kept(request):
    return request.param


@pytest.fixture
def folder(kept, tmp_path):
    return shutil.copytree(kept, tmp_path / "mine")


def manifest_of(folder):
    return json.loads((folder / MANIFEST).read_text())


def assert_refused(folder, manifest, message=DAMAGED):
    (folder / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(KglinkError, match=message):
        Saved.read(folder)


def changed(settings, change):
    """The settings with `change` made to each of their entries in turn, at any depth."""
    for key, value in settings.items():
        yield change(settings, key)
        if isinstance(value, dict):
            yield from (settings | {key: own} for own in changed(value, change))


def without(settings, key):
    return {name: value for name, value in settings.items() if name != key}


def test_a_ranker_of_each_format_gives_its_links(kept, kg):
    rows = [json.loads(line) for line in kept.with_suffix(".jsonl").read_text().splitlines()]
    for row, result in zip(rows, kglink.Linker(kg, kept, "cpu").link_many(rows), strict=True):
        links = [{"iri": k.iri, "start": k.start, "end": k.end, "score": k.score} for k in result]
        assert links == [pytest.approx(link, abs=0.05) for link in row["links"]]


def test_the_present_format_is_among_those_kept():
    assert f"format-{FORMAT}" in {folder.parent.name for folder in KEPT}


def test_a_shipped_ranker_can_be_edited_and_written(tmp_path):
    saved = Saved.read("fast")
    saved.write(tmp_path / "same")
    replace(saved, settings={**saved.settings, "threshold": 0.9}).write(tmp_path / "strict")
    assert kglink.link("Oslo", "demo", tmp_path / "same") == kglink.link("Oslo", "demo", "fast")
    assert load_ranker(tmp_path / "strict").threshold == 0.9


def test_a_ranker_is_written_with_its_further_files(kept, tmp_path):
    Saved.read(kept).write(tmp_path / "copy")
    Saved.read(tmp_path / "copy").write(tmp_path / "copy")
    found, expected = (
        {path.relative_to(own) for path in own.rglob("*")} for own in (tmp_path / "copy", kept)
    )
    assert found == expected


def test_what_is_no_ranker_lists_the_choices(tmp_path):
    for ranker in ("defualt", tmp_path):
        with pytest.raises(KglinkError, match=r"is not a ranker\. Choose from default, fast"):
            load_ranker(ranker)


@pytest.mark.parametrize("change", [{"format": FORMAT + 1}, {"kind": "oracle"}])
def test_a_newer_ranker_asks_for_an_upgrade(folder, change):
    assert_refused(folder, {"format": FORMAT} | change, "mine .* a newer kglink. Upgrade")


def test_any_file_that_is_missing_cut_short_or_overwritten_is_noticed(folder):
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        whole = path.read_bytes()
        for content in (b"", whole[: len(whole) // 2], whole[:-3] + b"\xff\xfe\xfd", None):
            path.unlink() if content is None else path.write_bytes(content)
            with pytest.raises(KglinkError, match=DAMAGED):
                load_ranker(folder)
        path.write_bytes(whole)


def test_weights_with_other_names_or_shapes_are_noticed(folder):
    weights = load_file(folder / WEIGHTS)
    others = [weights | {"stray": np.zeros(1)}]
    others += changed(weights, without)
    others += changed(weights, lambda own, name: own | {name: own[name][None]})
    for other in others:
        save_file(other, folder / WEIGHTS)
        with pytest.raises(KglinkError, match=DAMAGED):
            load_ranker(folder)


def test_a_manifest_with_other_keys_or_values_is_noticed(folder):
    manifest = manifest_of(folder)
    for key in ("format", "kind", "settings", "training"):
        assert_refused(folder, without(manifest, key))
    for change in (without, lambda own, key: own | {key: "wrong"}):
        for settings in changed(manifest["settings"], change):
            assert_refused(folder, manifest | {"settings": settings})
    for other in ([], None, manifest | {"format": "1"}, manifest | {"checksums": []}):
        assert_refused(folder, other)


def test_a_manifest_names_no_file_outside_its_folder(folder):
    manifest = manifest_of(folder)
    for name in (f"../mine/{WEIGHTS}", str(folder / WEIGHTS)):
        checksums = {name: manifest["checksums"][WEIGHTS]}
        assert_refused(folder, manifest | {"checksums": checksums}, "outside")


def test_an_edit_by_hand_is_kept_once_its_checksum_is_deleted(folder):
    manifest = manifest_of(folder)
    manifest["settings"]["threshold"] = 0.77
    assert_refused(folder, manifest, "delete that checksum")
    del manifest["checksums"]["settings"]
    (folder / MANIFEST).write_text(json.dumps(manifest), "utf-16", newline="\r\n")
    assert load_ranker(folder).threshold == 0.77


def test_settings_that_no_ranker_can_be_built_from_are_named(kept, tmp_path):
    saved = Saved.read(kept)
    replace(saved, settings=without(saved.settings, "threshold")).write(tmp_path / "mine")
    with pytest.raises(KglinkError, match=DAMAGED):
        load_ranker(tmp_path / "mine")
