import json
import pickle
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.remote import Settings, connect
from kg_loaders.remote.cache import Cache

from .graphs import WD


def cache_in(folder, **settings):
    return Cache(Settings("http://127.0.0.1/", cache=folder, **settings), "scope")


def later(monkeypatch, days):
    then = time.time() + days * 86_400
    monkeypatch.setattr(time, "time", lambda: then)


def test_other_batches_ask_only_for_what_is_new(wikidata):
    connect("wikidata").entities([WD + "Q270", WD + "Q1"])
    connect("wikidata").entities([WD + "Q490", WD + "Q270", WD + "Q1", WD + "Q490"])
    [_, second] = (request.fields["query"] for request in wikidata.requests)
    assert "Q490>" in second and "Q270>" not in second and "Q1>" not in second


def test_answers_expire(tmp_path, monkeypatch):
    cache = cache_in(tmp_path)
    cache.answer("question", lambda: "old")
    later(monkeypatch, 6)
    assert cache.answer("question", lambda: "new") == "old"
    later(monkeypatch, 2)
    assert cache.answer("question", lambda: "new") == "new"


def test_offline_uses_only_the_cache_however_old(wikidata, monkeypatch):
    found = connect("wikidata").find(["Milan"])
    wikidata.requests.clear()
    monkeypatch.setenv("KGLINK_OFFLINE", "1")
    later(monkeypatch, 100)
    assert connect("wikidata").find(["Milan"]) == found
    with pytest.raises(KglinkError, match="KGLINK_OFFLINE"):
        connect("wikidata").find(["Warsaw"])
    with pytest.raises(KglinkError, match="KGLINK_OFFLINE"):
        connect("wikidata").query("ASK {}")
    assert not wikidata.requests


def test_the_oldest_answers_give_way(tmp_path):
    cache = cache_in(tmp_path, cache_megabytes=0.2)
    for n in range(60):
        cache.answer(str(n), lambda: "x" * 10_000)
    assert cache.file.stat().st_size < 230_000
    assert (cache.answer("59", str), cache.answer("0", str)) == ("x" * 10_000, "")


def test_the_cache_holds_json_and_unpickles_nothing(tmp_path):
    cache = cache_in(tmp_path)
    cache.answer("question", lambda: ["\ud800", 1])
    with closing(sqlite3.connect(cache.file)) as db, db:
        assert json.loads(db.execute("SELECT value FROM replies").fetchone()[0])[1] == ["\ud800", 1]
        db.execute("UPDATE replies SET value = ?", [pickle.dumps((time.time(), "planted"))])
    assert cache.answer("question", lambda: "fresh") == "fresh"


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda _: b"junk" * 99])
def test_a_damaged_cache_starts_afresh(tmp_path, damage):
    cache = cache_in(tmp_path)
    cache.answer("question", lambda: "x" * 100_000)
    cache.file.write_bytes(damage(cache.file.read_bytes()))
    assert cache.answer("question", lambda: "fresh") == "fresh"


def test_an_unusable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(KglinkError, match="KGLINK_CACHE"):
        cache_in(tmp_path / "file").answer("question", str)


WRITER = """
import sys
from kg_loaders.remote import Settings
from kg_loaders.remote.cache import Cache
cache = Cache(Settings("http://127.0.0.1/", cache=sys.argv[1]), "scope")
print(flush=True), input()
for n in range(50):
    cache.answer(f"{sys.argv[2]} {n}", lambda: n)
"""


def test_processes_write_together(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, w], **pipes) for w in "abc"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    assert [(writer.communicate(), writer.returncode)[1] for writer in writers] == [0, 0, 0]
    cache = cache_in(tmp_path)
    assert [cache.answer(f"{w} {n}", str) for w in "abc" for n in range(50)] == [*range(50)] * 3
