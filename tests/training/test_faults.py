"""Whatever happens to a run, the earlier ranker is whole, and running again finishes the job."""

import errno
import os
import resource
import signal
import sys
from contextlib import suppress
from itertools import count

import pytest

import kglink
from kglink.rankers.folder import Saved
from kglink.training import output

pytestmark = pytest.mark.usefixtures("trainer")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def kill():
    signal.raise_signal(signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def writes(event, arguments):
    if event == "open":
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    return event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir")


def fails_at(point, fault, work):
    """Runs `work` in a child that meets `fault` at its nth change to the disk, if any."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 1, -signal.SIGKILL), "it ended with a traceback"
        return status != 0
    operations, status = count(), 2

    def watch(event, arguments):
        if writes(event, arguments) and next(operations) == point:
            fault()

    try:
        sys.addaudithook(watch)
        with suppress(kglink.KglinkError):
            work()
        status = int(next(operations) > point)
    finally:
        os._exit(status)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and an atomic exchange of folders")
@pytest.mark.parametrize("fault", [kill, fill_disk])
def test_a_fault_at_any_point_leaves_the_old_ranker_or_the_new(store, tmp_path, fault):
    kg, folder, seen = kglink.open_kg(store), tmp_path / "out", set()

    def train(seed):
        return kglink.train(kg, output=folder, seed=seed, progress=False)

    train(0)
    (folder / "notes.txt").write_text("mine")
    for point in count():
        if not fails_at(point, fault, lambda: train(1)):
            break
        seen.add(seed := Saved.read(folder).settings["seed"])
        assert names(folder) == [f"extra-{seed}", "notes.txt", "ranker.json", "weights.safetensors"]
        assert Saved.read(train(1)).weights["x"].tolist() == [0, 1]
        assert names(tmp_path) == ["out"]
        train(0)
    assert seen == {0, 1}


def test_without_an_atomic_exchange_the_next_run_restores_the_old_ranker(
    store, tmp_path, monkeypatch, trainer
):
    folder = kglink.train(store, output=tmp_path / "out")
    rename = type(folder).rename
    monkeypatch.setattr(output, "_exchange", lambda *_: False)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(type(folder), "rename", lambda *paths: sys.exit(rename(*paths)))
        kglink.train(store, output=folder, seed=1)
    with output.workspace(folder):
        assert Saved.read(folder).settings["seed"] == 0
    assert Saved.read(kglink.train(store, output=folder, seed=1)).settings["seed"] == 1


@pytest.mark.parametrize("room", [0, 150, 300])
def test_a_disk_with_no_room_leaves_the_old_ranker(store, tmp_path, room):
    folder = kglink.train(store, output=tmp_path / "out")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        with pytest.raises(kglink.KglinkError, match="is as it was"):
            kglink.train(store, output=folder, seed=1, progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert Saved.read(folder).settings["seed"] == 0
    assert Saved.read(kglink.train(store, output=folder, seed=1)).settings["seed"] == 1


@pytest.fixture
def interrupted(store, gold, tmp_path, trainer, monkeypatch):
    """A run of three steps that stopped in its last."""

    def work(number, work=trainer.work):
        if number == 2:
            fill_disk()
        return work(number)

    with monkeypatch.context() as patch, pytest.raises(kglink.KglinkError, match="No space"):
        patch.setattr(trainer, "work", work)
        kglink.train(store, gold, tmp_path / "out", steps=3)
    assert not (tmp_path / "out").exists()
    trainer.steps.clear()
    return lambda **changes: kglink.train(store, gold, tmp_path / "out", steps=3, **changes)


def test_finished_steps_are_not_done_again(interrupted, trainer):
    assert Saved.read(interrupted()).weights["x"].tolist() == [0, 1, 2]
    assert trainer.steps == [2]


def test_a_damaged_step_is_done_again(interrupted, trainer, tmp_path):
    min(tmp_path.rglob("*.safetensors")).write_bytes(b"cut")
    interrupted()
    assert trainer.steps == [0, 2]


def test_other_settings_start_afresh(interrupted, trainer):
    interrupted(rate=0.1)
    assert trainer.steps == [0, 1, 2]


def test_other_gold_starts_afresh(interrupted, trainer, gold):
    gold.write_text(gold.read_text().replace("en 1", "in 1"))
    interrupted()
    assert trainer.steps == [0, 1, 2]


@pytest.mark.parametrize("file", ["out", "out/thesis.txt", "out/ranker.json"])
def test_what_is_not_a_ranker_is_never_overwritten(store, tmp_path, trainer, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text('{"mine": 1}')
    with pytest.raises(kglink.KglinkError, match="not a ranker"):
        kglink.train(store, output=tmp_path / "out")
    assert (tmp_path / file).read_text() == '{"mine": 1}'
    assert not trainer.jobs


def test_a_second_writer_is_turned_away(store, tmp_path):
    with output.workspace(tmp_path / "out"), pytest.raises(kglink.KglinkError, match="Another run"):
        kglink.train(store, output=tmp_path / "out")
