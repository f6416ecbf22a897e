import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import rdflib

import kglink
from kglink import KglinkError, open_kg

TURTLE = '<http://example.org/{0}> <http://www.w3.org/2000/01/rdf-schema#label> "{0}" .\n'


@pytest.fixture(autouse=True)
def _empty_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("KGLINK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def file():
    Path("things.ttl").write_text(TURTLE.format("Anvil"))
    return Path("things.ttl")


@pytest.fixture
def connected(monkeypatch):
    """What was asked of the network, which nothing here reaches."""
    asked = []
    monkeypatch.setattr("kg_loaders.remote.connect", asked.append)
    return asked


def names(kg, name):
    return [entity.label() for entity in open_kg(kg).search(name)]


def test_a_file_is_built_once_for_each_content(file, monkeypatch):
    first = open_kg(file)
    file.write_text(TURTLE.format("Bellows"))
    assert (names(first, "Anvil"), names("things.ttl", "Anvil")) == (["Anvil"], [])
    monkeypatch.delattr("kg_loaders.load.load")
    assert names(file, "Bellows") == ["Bellows"]


def test_a_table_opens():
    Path("tools.csv").write_text("id,label\nhttp://example.org/1,Chisel\n")
    assert open_kg("tools.csv").entity("http://example.org/1").label() == "Chisel"


def test_an_rdflib_graph_opens_as_it_is_now():
    graph = rdflib.Graph().parse(data=TURTLE.format("Anvil"))
    assert open_kg(graph).source == open_kg(graph).source
    graph.parse(data=TURTLE.format("Bellows"))
    assert names(graph, "Bellows") == ["Bellows"]


def test_a_damaged_cache_is_built_again(file):
    largest = max(Path(open_kg(file).source).glob("*/*.*"), key=lambda path: path.stat().st_size)
    largest.unlink()
    assert names(file, "Anvil") == ["Anvil"]


def test_two_processes_share_one_build(file):
    code = "import kglink; print(kglink.open_kg('things.ttl').backend.snapshot().manifest.layers)"
    started = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "12"]
    first, second = (process.communicate()[0] for process in started)
    assert first == second == f"{open_kg(file).backend.snapshot().manifest.layers}\n".encode()


@pytest.mark.parametrize("name", ["wikidata", "demo", "tools"])
def test_a_store_of_that_name_comes_first(name, file, connected):
    store = kglink.load(name, file, progress=False)
    graph = open_kg(name)
    assert graph.source == open_kg(store.path).source == open_kg(store).source == store.source
    assert open_kg(graph) is graph
    assert names(pickle.loads(pickle.dumps(graph)), "Anvil") == ["Anvil"]
    assert not connected


@pytest.mark.parametrize("kg", ["wikidata", "dbpedia", "http://127.0.0.1:1/sparql"])
def test_services_and_urls_are_remote(kg, connected):
    open_kg(kg)
    assert connected == [kg]


def test_the_remains_of_a_store_never_give_way_to_the_network(connected):
    Path("home/wikidata").mkdir(parents=True)
    with pytest.raises(KglinkError, match="kglink load"):
        open_kg("wikidata")
    assert not connected


def test_an_unknown_graph_lists_the_stores(file):
    kglink.load("tools", file, progress=False)
    with pytest.raises(KglinkError, match=r"'tols'.*tools, demo"):
        open_kg("tols")
    with pytest.raises(KglinkError, match="'htp://…'"):
        open_kg("htp://user:secret@127.0.0.1/sparql")
    with pytest.raises(KglinkError, match="not int"):
        open_kg(5)
