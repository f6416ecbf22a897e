import json
import pickle
import shutil
import subprocess
import sys
from functools import partial

import pytest
import rdflib
from click.testing import CliRunner

from kg_loaders.errors import KglinkError
from kg_loaders.graph import NameKind, Relation
from kg_loaders.home import data_folder
from kg_loaders.load import add, load
from kg_loaders.store import Store
from kglink.cli.main import main

EX = "http://example.org/"
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def test_redirect_chains_end_and_cycles_lose_nothing(turtle, tmp_path, found):
    chain = "".join(f":r{n} dbo:wikiPageRedirects :r{n + 1} .\n" for n in range(20))
    source = turtle(f"""{chain}
        :r0 rdfs:label "First Name" ; :near :r20 . :r20 rdfs:label "End" .
        :fan rdfs:label "Fan" ; :likes :r3, :r20 .
        :a rdfs:label "Aa" ; dbo:wikiPageRedirects :b .
        :b rdfs:label "Bb" ; dbo:wikiPageRedirects :a .
        :c rdfs:label "Cc" ; dbo:wikiPageRedirects :c .""")
    store = load(tmp_path / "store", source, progress=False)
    assert [(m.iri, m.kind) for m in store.find(["first name"])[0]] == [
        (EX + "r20", NameKind.ALIAS)
    ]
    assert store.relations([EX + "r0"]) == [{Relation(EX + "likes", True): [EX + "fan"]}]
    assert [found(store, name) for name in ("aa", "bb", "cc", "first")] == [["a"], ["b"], ["c"], []]


def test_excluded_pages_go_with_their_redirects_and_links(turtle, tmp_path):
    source = turtle("""
        :page rdfs:label "Page" ; a <http://www.wikidata.org/entity/Q4167410> .
        :to-page rdfs:label "To page" ; dbo:wikiPageRedirects :page .
        :kept rdfs:label "Kept" ; :sees :page, :to-page .""")
    store = load(tmp_path / "store", source, progress=False)
    assert list(store) == [EX + "kept"]
    assert store.relations([EX + "kept"]) == [{}]


def test_narrowing_by_class_takes_subclasses_and_keeps_neighbours_readable(turtle, tmp_path, found):
    source = turtle("""
        :Port rdfs:subClassOf :Town . :Town rdfs:subClassOf :Place, :Port ; rdfs:label "town" .
        :velmar a :Port ; rdfs:label "Velmar" ; :mayor :ilse .
        :ilse a :Person ; rdfs:label "Ilse" . :oren a :Person ; rdfs:label "Oren" .""")
    store = load(tmp_path / "store", source, classes=EX + "Place", progress=False)
    assert list(store) == [EX + "velmar"]
    assert store.labels([EX + "ilse", EX + "Town", EX + "oren"]) == ["Ilse", "town", None]
    assert store.superclasses([EX + "Port"]) == [{EX + "Port", EX + "Town", EX + "Place"}]
    add(store.path, turtle(':ilse rdfs:label "Ilse" .'), progress=False)
    assert (found(store, "ilse"), found(store, "town")) == (["ilse"], [])


def test_popularity_decides_between_namesakes(turtle, tmp_path, found):
    source = turtle(':a rdfs:label "Twin" . :b rdfs:label "Twin" . :c dbo:wikiPageRedirects :b .')
    counts = tmp_path / "counts.csv"
    counts.write_text(f"Entity,QRank\n{EX}a,5\n{EX}b,4\n{EX}c,3\n{EX}unknown,9\n")
    store = load(tmp_path / "store", source, popularity=counts, progress=False)
    assert [match.popularity for match in store.find(["twin"])[0]] == [7, 5]
    counts.write_text(f"Entity,QRank\n{EX}a,50\n")
    add(store.path, popularity=counts, progress=False)
    assert found(store, "twin") == ["a", "b"]


def test_an_article_without_a_label_is_named_by_its_iri(turtle, tmp_path, found):
    source = turtle("<http://dbpedia.org/resource/Ash_Sea> a dbo:Sea .")
    assert found(load(tmp_path / "store", source, progress=False), "ash sea") == ["Ash_Sea"]


def test_graphs_lists_odd_text_and_odd_folders(turtle, tmp_path, found):
    graph = rdflib.Graph()
    graph.add((rdflib.URIRef(EX + "a"), rdflib.RDFS.label, rdflib.Literal("Nul\0Name")))
    sources = [graph, turtle(':b rdfs:label "?!" .')]
    store = load(tmp_path / "it's [a] x=*", sources, progress=False)
    assert store.labels([EX + "a", EX + "b"]) == ["Nul\ufffdName", "?!"]
    assert (found(store, "nul name"), found(store, "?!")) == (["a"], [])


def _files(folder):
    return {f: f.read_bytes() for f in folder.rglob("*") if f.is_file() and f.suffix != ".lock"}


@pytest.mark.parametrize("change", [load, add])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'<{EX}a> <{EX}called> "A" .\n', f"No entity.*{EX}called"),
        ("", "No entity"),
        (f'<{EX}a> {LABEL} "A" .\nnot\nRDF\n', "mostly errors.*line 2"),
        (f'<{EX}a> {LABEL} "A" .\n<{EX}b> {LABEL} "B', "cut short"),
    ],
)
def test_a_failure_leaves_the_store_as_it_was(own, tmp_path, change, content, message):
    source = tmp_path / "bad.nt"
    source.write_text(content)
    before = _files(own.path)
    with pytest.raises(KglinkError, match=message):
        change(own.path, source, progress=False)
    assert _files(own.path) == before


def test_a_failed_first_load_leaves_no_folder(tmp_path):
    with pytest.raises(KglinkError, match=r"missing\.nt"):
        load(tmp_path / "store", tmp_path / "missing.nt", progress=False)
    assert not (tmp_path / "store").exists()


def test_a_folder_that_is_not_a_store_is_left_alone(turtle, tmp_path):
    source = turtle(':a rdfs:label "A" .')
    with pytest.raises(KglinkError, match="not a store"):
        load(tmp_path, source, progress=False)
    assert list(tmp_path.iterdir()) == [source]


def test_a_bad_line_is_skipped_and_reported(tmp_path, caplog):
    source = tmp_path / "some.nt"
    source.write_text(f'<{EX}a> {LABEL} "A" .\nnonsense\n<{EX}b> {LABEL} "B" .\n')
    store = load(tmp_path / "store", source, progress=False)
    [report] = store.info()["history"][0]["sources"]
    assert (len(store), report["skipped"]) == (2, 1)
    assert "some.nt, line 2" in caplog.text


def test_workers_need_no_main_guard_and_build_the_same_store(turtle, tmp_path):
    sources = [turtle(f':e{n} rdfs:label "Name {n}" ; :next :e{n + 1} .') for n in range(7)]
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\nfrom kg_loaders.load import load\nprint('ran')\nload(*sys.argv[1:], workers=2)"
    )
    command = [sys.executable, script, tmp_path / "many", *sources]
    assert subprocess.run(command, capture_output=True, check=True).stdout.split() == [b"ran"]
    load(tmp_path / "one", sources, workers=1, progress=False)
    assert _layer(tmp_path / "one") == _layer(tmp_path / "many") != {}


def test_many_shards_are_bundled_in_their_order(turtle, tmp_path, monkeypatch):
    sources = [turtle(f':a rdfs:label "Name {n}" ; :next :e{n} .') for n in range(7)]
    sources.insert(0, turtle("<http://dbpedia.org/resource/Velmar> a :Town ."))
    load(tmp_path / "apart", sources, workers=1, progress=False)
    monkeypatch.setattr("kg_loaders.store.indexing.bundles.MOST_FILES", 3)
    assert len(load(tmp_path / "bundled", sources, workers=1, progress=False)) == 2
    assert _layer(tmp_path / "apart") == _layer(tmp_path / "bundled")


def test_a_mapper_may_run_the_tasks_apart_twice_and_in_any_order(turtle, tmp_path):
    def elsewhere(function, items):
        tasks = [pickle.loads(pickle.dumps(partial(function, item))) for item in items]
        tasks[0]()
        return reversed([task() for task in reversed(tasks)])

    sources = [turtle(f':a rdfs:label "Name {n}" ; :next :e{n} .') for n in range(3)]
    here = load(tmp_path / "here", sources, progress=False)
    there = load(tmp_path / "there", sources, mapper=elsewhere, progress=False)
    assert _layer(here.path) == _layer(there.path) != {}
    assert there.labels([EX + "a"]) == ["Name 0"]
    assert there.info()["history"][0]["sources"] == here.info()["history"][0]["sources"]


def test_a_mapper_that_writes_to_another_disk_is_an_error(turtle, tmp_path):
    def elsewhere(function, items):
        results = [*map(function, items)]
        shutil.rmtree(function.args[0])
        return results

    with pytest.raises(KglinkError, match="all machines see"):
        load(tmp_path / "store", turtle(':a rdfs:label "A" .'), mapper=elsewhere)


def _layer(store):
    return {file.name: file.read_bytes() for file in store.glob("layer-*/*")}


def test_the_commands(tmp_path, found):
    def run(*arguments):
        result = CliRunner().invoke(main, [*map(str, arguments)])
        assert result.exit_code == 0, result.output
        return result.stdout

    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    first.write_text("id,Called\n1,Anvil\n2,Bellows\n")
    second.write_text("id,label\n3,Zorblat Labs\n")
    assert "2 entities" in run("load", "shop", first, "--column", "label=Called", "--base", EX)
    assert "3 entities" in run("add", "shop", second)
    assert "2 entities" in run("remove", "shop", EX + "1")
    assert Store(data_folder() / "shop").find(["zorblat labs"])[0][0].iri == EX + "3"
    assert str(second) in run("info", "shop")
    assert json.loads(run("info", "--kg", "shop", "--json"))["entities"] == 2
    assert "shop" in run("info")
