import json
import os
import threading

import pytest
import rdflib

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.prefixes import PREFIXES, expand
from kg_loaders.readers import blocks, lines
from kg_loaders.readers.options import ReadOptions

EX = "http://example.org/"
HEAD = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in (PREFIXES | {"": EX}).items())
TURTLE = f"""{HEAD}
:zurich a :City ; rdfs:label "Zürich"@de-CH, "Zurich"@en, "ZRH" ; skos:altLabel "Züri"@mul ;
    :country :switzerland ; :motto "Erlaubt ist"@de ; :people 421878 ; :address [ :zip "8000" ] .
:City a owl:Class ; rdfs:subClassOf :Place .
"""
LABEL = f"<{expand('rdfs:label')}>"
XML = f'<rdf:RDF xmlns:rdf="{PREFIXES["rdf"]}" xmlns:s="{PREFIXES["rdfs"]}">%s</rdf:RDF>'
NODE = f'<rdf:Description rdf:about="{EX}a"><s:label>%s</s:label></rdf:Description>'
DEEP = "<a:a> <a:b> " + "<<( <a:a> <a:b> " * 1100 + '"1"' + " )>>" * 1100 + " ."
OPEN = '<rdf:Description rdf:about="a:a"><rdf:value rdf:parseType="Triple">'

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")


def labelled(numbers):
    return [f'<{EX}{number}> {LABEL} "name {number}"@en .'.encode() for number in numbers]


def test_what_turtle_says(read, write):
    reading = read(write("a.ttl", TURTLE))
    assert reading.of(Role.LABEL) == {("Zürich", "de-ch"), ("Zurich", "en"), ("ZRH", "")}
    assert reading.of(Role.VALUE) == {("Erlaubt ist", "@de"), ("421878", expand("xsd:integer"))}
    assert reading.values(Role.EDGE) == {EX + "switzerland"}
    assert reading.values(Role.TYPE) == reading.subjects(Role.CLASS) == {EX + "City"}
    assert reading.values(Role.SUPERCLASS) == {EX + "Place"}


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("syntax", "names"),
    [
        ("nt", "a.nt a.NT a.ttl a.tql a"),
        ("turtle", "a.ttl a.owl a"),
        ("trig", "a.trig"),
        ("xml", "a.rdf a.owl a"),
        ("json-ld", "a.jsonld a.json a"),
    ],
)
def test_all_syntaxes_agree(read, write, syntax, names, bom):
    graph = rdflib.Graph().parse(data=TURTLE)
    text = bom + graph.serialize(format=syntax).replace("\n", "\r\n")
    for name in names.split():
        assert set(read(write(name, text)).facts) == set(read(graph).facts) != set()


def test_turtle_without_prefixes_is_not_taken_for_lines(read, write):
    reading = read(write("a.ttl", f'<a> a <T> ;\n {LABEL} """two\nlines""" .'), base=EX)
    assert reading.values(Role.LABEL, EX + "a") == {"two\nlines"}


def test_a_pipe_is_read_once(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(TURTLE, "utf-8"), daemon=True).start()
    assert len(read(pipe).of(Role.LABEL)) == 3


@pytest.mark.parametrize("place", [0, 57, 299])
@pytest.mark.parametrize(
    "bad",
    [
        f'<{EX}a> {LABEL} "never closed .'.encode(),
        f"<{EX}a".encode(),
        pytest.param(DEEP.encode(), id="deep"),
        f'<{EX}"a"> {LABEL} "a" .'.encode(),
        f'<{EX}a\\"> {LABEL} "a" .'.encode(),
        f'<{EX}a\\u000Ab> {LABEL} "a" .'.encode(),
        f'<{EX}a\ufffc> {LABEL} "a" .'.encode(),
        f'<{EX}a> {LABEL} "\xff" .'.encode("latin-1"),
    ],
)
def test_a_bad_line_costs_no_other(read, write, monkeypatch, bad, place):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 8000)
    rows = labelled(range(299))
    rows.insert(place, bad)
    path = write("a.ttl", b"# started\n" + b"\n".join(rows) + b"\n")
    reading = read(path)
    assert [fact[3] for fact in reading.facts] == [f"name {number}" for number in range(299)]
    assert [why.split(": ")[0] for why in reading.skipped] == [f"{path}, line {place + 2}"]
    assert reading.records == 300


@pytest.mark.parametrize("head", ["", HEAD])
def test_many_shallow_triple_terms_are_no_fault(read, write, head):
    text = f'<a:a> <a:b> <<( <a:a> <a:b> <a:c> )>> .\n<a:a> {LABEL} "cout <<(x)" .\n' * 1100
    reading = read(write("a.ttl", head + text))
    assert (reading.records, reading.skipped) == (2200, [])


def test_harmless_faults_are_kept(read, write):
    text = f'<{EX}a> <{EX}p> <{EX}b#c#d> .\n<{EX}a> {LABEL} "\\uD83D\\uDE00"@zh-classical .\n'
    reading = read(write("a.nt", text))
    assert [fact[3] for fact in reading.facts] == [EX + "b#c#d", "😀"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.nt", b"\n".join(labelled(range(3)))[:-9], "cut short in line 3"),
        ("a.ttl", TURTLE[:-12], "line 19: bad Turtle"),
        ("a.rdf", (XML % NODE)[:-10], "line 1: bad RDF/XML"),
        ("a.jsonld", f'[{{"@id": "{EX}a"}}', "bad JSON-LD"),
        ("a.jsonld", "[" * 100_000, "bad JSON-LD"),
        ("a.ttl", TURTLE.encode("latin-1"), "not UTF-8"),
        ("a.xlsx", b"PK\3\4", "no workbook"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Save a spreadsheet as .xlsx"),
        ("a.nt", labelled([1])[0].decode().encode("utf-16"), "is UTF-16"),
        ("a.ttl", HEAD + DEEP, "nested over"),
        ("a.rdf", XML % (OPEN * 1100), "nested over"),
    ],
    ids=range(11),
)
def test_a_broken_file_fails(read, write, name, text, message):
    with pytest.raises(KglinkError, match=message):
        read(write(name, text))


def test_a_missing_file_is_named(read, tmp_path):
    with pytest.raises(KglinkError, match=r"Cannot read .*nothing\.nt"):
        read(tmp_path / "nothing.nt")


def test_xml_has_its_own_encoding_and_entities(read, write):
    head = '<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE r [<!ENTITY z "Zü">]>'
    path = write("a.rdf", (head + XML % (NODE % "&z;rich")).encode("latin-1"))
    assert read(path).values(Role.LABEL) == {"Zürich"}


def test_xml_opens_no_other_file_and_cannot_balloon(read, write):
    other = write("other.txt", "private")
    nested = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 7))
    for entities, message in (
        (f'<!ENTITY e6 SYSTEM "{other.as_uri()}">', "does not open"),
        ('<!ENTITY e0 "ha">' + nested, "over 10,000 characters"),
    ):
        with pytest.raises(KglinkError, match=message):
            read(write("a.rdf", f"<!DOCTYPE r [{entities}]>" + XML % (NODE % "&e6;")))


def test_json_ld_opens_no_context_but_knows_schema_org(read, write):
    node = {"@id": EX + "a", "name": "A", "sameAs": EX + "b"}
    reading = read(write("a.jsonld", json.dumps({"@context": "https://schema.org"} | node)))
    assert (reading.values(Role.LABEL), reading.values(Role.SAME_AS)) == ({"A"}, {EX + "b"})
    other = write("context.jsonld", json.dumps({"@context": {"@vocab": PREFIXES["schema"]}}))
    for context in (other.as_uri(), {"@import": other.as_uri()}):
        with pytest.raises(KglinkError, match=r"does not fetch|bad JSON-LD"):
            read(write("a.jsonld", json.dumps({"@context": context} | node)))


def test_a_large_json_ld_graph_comes_in_parts(write):
    nodes = [{"@id": f"{EX}{number}", "name": str(number)} for number in range(5000)]
    path = write("a.jsonld", json.dumps({"@context": "https://schema.org/", "@graph": nodes}))
    options = ReadOptions()
    parts = [blocks.extract(b, options) for b in blocks.split(path, options, lambda _: None)]
    assert len(parts) > 1
    assert [fact[3] for part in parts for fact in part.facts] == [node["name"] for node in nodes]


def test_narrowing_by_language_keeps_mul_and_untagged(read, write):
    reading = read(write("a.ttl", TURTLE), languages=frozenset({"EN"}))
    assert reading.values(Role.LABEL) | reading.values(Role.ALIAS) == {"Zurich", "ZRH", "Züri"}
    assert reading.values(Role.VALUE) == {"421878"}
    assert "Zürich" in read(write("a.ttl", TURTLE), languages=frozenset({"de"})).values(Role.LABEL)


def test_narrowing_by_predicate_keeps_names_and_types(read, write):
    reading = read(write("a.ttl", TURTLE), predicates=frozenset({EX + "people"}))
    assert (reading.values(Role.VALUE), reading.values(Role.EDGE)) == ({"421878"}, set())
    assert reading.values(Role.LABEL) and reading.values(Role.TYPE)


def test_narrowing_by_graph(read, write):
    graphs = {"one": f"<{EX}one>", "two": f"<{EX}two>", "default": ""}
    text = "".join(f'<{EX}a> {LABEL} "{name}" {graph} .\n' for name, graph in graphs.items())
    dataset = rdflib.Dataset()
    dataset.parse(data=text, format="nquads")
    for source in (write("a.nq", text), dataset):
        assert read(source).values(Role.LABEL) == set(graphs)
        assert read(source, graphs=frozenset({EX + "two"})).values(Role.LABEL) == {"two"}
