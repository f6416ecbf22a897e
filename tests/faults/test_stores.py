"""`pull` and `load` under a kill or on a full disk, and linking where nothing can be written."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kg_loaders.store import Store

from ..remote import graphs, servers

CITIES = {graphs.DBR + name for name in ("Warsaw", "Zürich", "Łódź", "Phoenix,_Arizona")}


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory, unavailable):
    if not servers.program("oxigraph"):
        unavailable("needs `pip install oxigraph`")
    folder = tmp_path_factory.mktemp("oxigraph")
    (folder / "graph.ttl").write_text(graphs.DBPEDIA, "utf-8")
    with servers.oxigraph(folder, [folder / "graph.ttl"]) as url:
        yield url


@pytest.fixture
def start_over(strained, demo):
    """Makes ./store the earlier store again, and forgets all unfinished work."""

    def reset():
        for folder in ("store", "cache"):
            shutil.rmtree(folder, ignore_errors=True)
        return set(Store(shutil.copytree(demo, Path("store"))))

    return reset


@pytest.fixture
def pull(strained, endpoint):
    command = ["pull", "./store", "--from", endpoint, "--where", "?entity a dbo:City", "--quiet"]
    return lambda **options: strained(*command, **options)


def contents():
    store = Store("./store")
    return {iri: store.entities([iri]) for iri in store}


def test_a_pull_that_is_killed_at_any_point(pull, start_over):
    earlier = start_over()
    steps, whole, sizes = int(pull(kill_at=-1).steps), contents(), set()
    assert whole.keys() == CITIES
    for point in [*random.Random(0).sample(range(steps), 7), steps - 4]:
        start_over()
        assert pull(kill_at=point).status == -signal.SIGKILL
        assert contents().keys() == earlier or contents() == whole
        sizes.add(len(contents()))
        assert pull().status == 0
        assert contents() == whole
        assert not [*Path("cache/pulls").glob("*/*")]
    assert sizes == {len(earlier), len(whole)}


@pytest.mark.parametrize("room", [0, 4_000, 13_000])
def test_a_pull_onto_a_full_disk(pull, start_over, room):
    earlier = start_over()
    full = pull(room=room)
    assert (full.status, len(full.error.splitlines())) == (1, 1)
    assert "free space" in full.error
    assert contents().keys() == earlier
    assert pull().status == 0
    assert contents().keys() == CITIES


def test_a_load_onto_a_full_disk(strained, start_over):
    earlier = start_over()
    Path("new.csv").write_text("id,label\n" + "".join(f"{n},Long name {n}\n" for n in range(1500)))
    command = ["load", "./store", "new.csv", "--quiet", "--workers", 1]
    for room in (0, 1_000, 40_000):
        assert "free space" in strained(*command, room=room).error
        assert contents().keys() == earlier
    assert strained(*command).status == 0
    assert len(Store("./store")) == 1500


def test_where_nothing_can_be_written_a_store_links(tmp_path, demo, unavailable):
    """Root ignores access rights, unless it gives up the privilege to."""
    privilege = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if os.name != "posix" or not (os.geteuid() or shutil.which("setpriv")):
        unavailable("needs file modes, and as root util-linux's setpriv")
    store = shutil.copytree(demo, tmp_path / "store")
    (tmp_path / "out.jsonl").touch()
    entries = [tmp_path, *tmp_path.rglob("*")]
    places = dict.fromkeys(("HOME", "KGLINK_HOME", "KGLINK_CACHE", "TMPDIR"), str(tmp_path))

    def kglink(*arguments):
        command = [*privilege * (not os.geteuid()), sys.executable, "-m", "kglink", *arguments]
        return subprocess.run(command, env=os.environ | places, capture_output=True, text=True)

    for entry in entries:
        entry.chmod(0o555)
    try:
        linked = kglink(
            "link",
            "Nairobi",
            "--whole",
            "--threshold=0",
            "--where=?entity ?p ?o",
            "--ranker=fast",
            "--kg",
            store,
        )
        assert json.loads(linked.stdout)["links"][0]["label"] == "Nairobi"
        assert "access rights" in kglink("remove", store, "wd:Q90").stderr
        tmp_path.chmod(0o755)
        refused = kglink("link", "Oslo", "--kg", store, "--output", tmp_path / "out.jsonl")
        assert "access rights" in refused.stderr
        assert [tmp_path, *tmp_path.rglob("*")] == entries
    finally:
        for entry in entries:
            entry.chmod(0o755)
