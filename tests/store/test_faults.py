import json
import os
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.load import add, load
from kg_loaders.store import Store
from kg_loaders.store.indexing import extraction
from kg_loaders.store.manifest import MANIFEST

EX = "http://example.org/"
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and file modes")

# Forks a run for each point on its input. The run kills itself at that file operation.
# Given -1, it finishes and prints the point at which it switches the manifest.
KILLER = """
import os, sys, itertools, duckdb, pandas
from kg_loaders import load
action, store, *sources = sys.argv[1:]
for point in sys.stdin:
    if not os.fork():
        steps = itertools.count()
        def step(event, arguments):
            if event.startswith(("open", "os.", "shutil.")) and store in str(arguments):
                if (count := next(steps)) == int(point):
                    os.kill(os.getpid(), 9)
                if int(point) < 0 and event == "os.rename" and ".json" in str(arguments[1]):
                    print(count, flush=True)
        sys.addaudithook(step)
        getattr(load, action)(store, sources, workers=1, progress=False)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@posix
@pytest.mark.parametrize("change", [load, add])
def test_a_kill_at_any_point_leaves_a_whole_store(own, towns, turtle, change):
    sources = [turtle(f':new{n} rdfs:label "New {n}" .') for n in range(2)]
    command = [sys.executable, "-c", KILLER, change.__name__, own.source, *sources]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as killer:

        def run(point):
            killer.stdin.write(b"%d\n" % point)
            killer.stdin.flush()
            return int(killer.stdout.readline())

        switch = run(-1)
        assert killer.stdout.readline().strip() == b"0"
        old, new, outcomes = set(towns), set(own), set()
        for point in [*random.Random(0).sample(range(switch), 6), switch, switch + 1, switch + 9]:
            shutil.rmtree(own.path)
            shutil.copytree(towns.path, own.path)
            assert run(point) == -signal.SIGKILL
            assert set(Store(own.path)) in (old, new)
            outcomes.add(len(Store(own.path)))
            assert set(change(own.path, sources, progress=False)) == new
            assert len([entry for entry in own.path.iterdir() if entry.is_dir()]) == 1
    assert outcomes == {len(old), len(new)}


def test_a_rerun_reads_only_what_is_missing_or_changed(turtle, tmp_path, monkeypatch):
    sources = [turtle(f':e{n} rdfs:label "Name {n}" .') for n in range(4)]
    write_shard, written = extraction.write_shard, []

    def interrupted(extract, folder):
        written.append(extract.facts[0][3])
        if len(written) == 4:
            raise KeyboardInterrupt
        write_shard(extract, folder)

    monkeypatch.setattr(extraction, "write_shard", interrupted)
    with pytest.raises(KeyboardInterrupt):
        load(tmp_path / "store", sources, workers=1, progress=False)
    sources[1].write_text(sources[1].read_text().replace("Name", "Other"))
    store = load(tmp_path / "store", sources, workers=1, progress=False)
    assert written[4:] == ["Other 1", "Name 3"]
    assert sorted(store.labels(list(store))) == ["Name 0", "Name 2", "Name 3", "Other 1"]


@posix
@pytest.mark.parametrize("room", [0, 1_000, 60_000])
def test_a_full_disk_leaves_the_store_whole(own, turtle, room):
    import resource

    source = turtle("".join(f':e{n} rdfs:label "Long name {n}" .\n' for n in range(1500)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(KglinkError, match="free space"):
            add(own.path, source, progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(Store(own.path)) == 4


def test_writers_take_turns_while_a_reader_reads(own, turtle, found):
    sources = [turtle(f':new{n} rdfs:label "New {n}" .') for n in range(3)]
    script = "import sys; from kg_loaders.load import add; add(*sys.argv[1:], progress=False)"
    neighbours = own.relations([EX + "velmar"])
    with ThreadPoolExecutor() as pool:
        command = [sys.executable, "-c", script, own.path]
        writers = [pool.submit(subprocess.run, [*command, s], check=True) for s in sources[1:]]
        writers.append(pool.submit(add, own.path, sources[0], progress=False))
        while wait(writers, timeout=0.02).not_done:
            assert found(own, "Welmor", "fuzzy") == found(Store(own.path), "Welmar") == ["velmar"]
        for writer in writers:
            writer.result()
    assert len(own) == 7
    assert neighbours == own.relations([EX + "velmar"])


@posix
def test_a_read_only_store_is_read_and_not_written(own, turtle, found):
    entries = [own.path, *own.path.rglob("*")]
    for entry in entries:
        entry.chmod(0o555)
    try:
        assert found(Store(own.path), "Welmor", "fuzzy") == ["velmar"]
        assert [own.path, *own.path.rglob("*")] == entries
        if os.geteuid():  # root may write anyway
            with pytest.raises(KglinkError, match="access rights"):
                add(own.path, turtle(':a rdfs:label "A" .'), progress=False)
    finally:
        for entry in entries:
            entry.chmod(0o755)


@pytest.mark.parametrize("damage", ["halved", "overwritten", "deleted"])
def test_each_damaged_file_is_named(own, damage):
    for file in [own.path / MANIFEST, *own.path.glob("layer-*/*")]:
        whole = file.read_bytes()
        if damage == "deleted":
            file.unlink()
        else:
            file.write_bytes(whole[: len(whole) // 2] if damage == "halved" else b"?" * len(whole))
        with pytest.raises(KglinkError, match="kglink load") as error:
            Store(own.path)
        assert file.name in str(error.value)
        file.write_bytes(whole)


def test_a_newer_store_is_refused_and_can_be_replaced(own, turtle):
    (own.path / MANIFEST).write_text(json.dumps({"format": 99}))
    with pytest.raises(KglinkError, match=rf"{MANIFEST}.*format 99.*kglink load"):
        Store(own.path)
    load(own.path, turtle(':a rdfs:label "A" .'), progress=False)
    assert list(own) == [EX + "a"]


def test_a_step_that_lacks_memory_gets_more(turtle, tmp_path, monkeypatch):
    monkeypatch.setattr("kg_loaders.store.indexing.database.MEGABYTES_A_THREAD", 1)
    source = turtle("".join(f':e{n} rdfs:label "Name {n}" .\n' for n in range(3000)))
    assert len(load(tmp_path / "store", source, workers=1, progress=False)) == 3000


def test_garbage_in_the_middle_of_a_file_is_reported_as_damage(turtle, tmp_path):
    source = turtle("".join(f':e{n} rdfs:label "Name {n}" .\n' for n in range(1500)))
    path = load(tmp_path / "store", source, progress=False).path
    [file] = path.glob("layer-*/labels.utf8")
    whole = file.read_bytes()
    file.write_bytes(whole[:5000] + b"\xff" * 100 + whole[5100:])
    store = Store(path)
    with pytest.raises(KglinkError, match=r"damaged.*kglink load"):
        store.labels(list(store))


@posix
def test_workers_end_when_their_parent_is_killed(tmp_path):
    script = """
import os, sys, pathlib
from kg_loaders.store.indexing.extraction import Job, Shards
def jobs():
    yield from (Job.of([]) for _ in range(9))
    os.kill(os.getpid(), 9)
Shards(pathlib.Path(sys.argv[1]), 2).extract(jobs())
"""
    # Workers inherit the output pipe, so this returns only when all of them are gone.
    ended = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, timeout=300
    )
    assert ended.returncode == -signal.SIGKILL
    assert any(tmp_path.iterdir())
