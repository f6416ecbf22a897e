import json
from dataclasses import replace

import pytest

import kglink
from kg_loaders.prefixes import expand
from kglink.evaluation.gold import Example, GoldLink, read_gold
from kglink.results import Link, Result

GOOD = '{"id": 7, "text": "Zürich\u2028!", "links": [{"iri": "wd:Q72", "start": 0, "end": 6}]}'


def facts(example):
    links = {replace(link, in_graph=True) for link in example.links}
    return example.text, example.lang, example.complete, example.unmapped, links


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content", [GOOD, GOOD.replace("6", "6.0"), f"\r\n{GOOD}\r\n\r\n", f"[\n{GOOD}\n]"]
)
def test_gold_reads_however_it_was_saved(tmp_path, content, encoding):
    (tmp_path / "gold.jsonl").write_bytes(content.encode(encoding))
    expected = Example("7", "Zürich\u2028!", (GoldLink(expand("wd:Q72"), 0, 6),))
    assert read_gold(tmp_path / "gold.jsonl") == [expected]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a"', "not JSON"),
        ('"a"', "expected an object"),
        ('{"text": "a"}', '"links" list'),
        ('{"text": "a", "links": ["wd:Q1"]}', '"iri"'),
        ('{"text": "a", "links": [{"iri": "x", "start": 0, "end": 2}]}', "0..2"),
        ('{"text": "a", "links": [{"iri": "x", "start": 0}]}', "0..None"),
        ('{"text": "ab", "links": [{"iri": "x", "start": 0, "end": 1, "mention": "b"}]}', "'b'"),
        ('{"text": "a", "links": [], "complete": "false"}', "true or false"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "gold.jsonl").write_text(f"{GOOD}\n\n{line}\n{GOOD}", "utf-8")
    with pytest.raises(kglink.KglinkError, match=f"gold.jsonl, line 3: .*{cause}"):
        read_gold(tmp_path / "gold.jsonl")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gold.json", '{\n"questions": [\n}', "line 3"),
        ("gold.json", '{"questions": [1]}', "not QALD JSON"),
        ("gold.ttl", "<a:a> <a:b> <a:c> .\n<a:a> oops", "line 2"),
        ("gold.jsonl", "\n", "no texts"),
        ("gold.csv", "city,iri\nOslo,Q585", "needs the columns text and iri.*'city'"),
        ("gold.csv", "text,mention,iri\nOslo,Olso,Q585", "line 2: the mention 'Olso'"),
        ("gold.csv", "text,iri\nOslo or Rome,Q585\n,Q220", "line 3: this link has no text"),
        ("gold.csv", "text;iri;start;end\nOslo;Q585;0;1.004", "line 2: '1.004' is no offset"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(kglink.KglinkError, match=message):
        read_gold(tmp_path / name)


def test_the_graph_is_asked_only_where_the_file_is_silent(tmp_path, caplog):
    links = [{"iri": "wd:Q90"}, {"iri": "wd:Q0"}, {"iri": "wd:Q64", "in_graph": False}]
    (tmp_path / "gold.jsonl").write_text(json.dumps({"text": "x", "links": links}))
    [example] = read_gold(tmp_path / "gold.jsonl", kglink.open_kg("demo").backend)
    assert [link.in_graph for link in example.links] == [True, False, False]
    assert "left out: 1, such as wd:Q0" in caplog.text


def test_a_table_has_a_row_for_each_link(tmp_path):
    (tmp_path / "gold.csv").write_text(
        "My gold;;;\r\n;;;\r\nText;Mention;Start;IRI\r\nOslo or Oslo;Oslo;7;Q585\r\nNA;;;\r\n"
        "Oslo or Oslo ;;;https://www.wikidata.org/wiki/Q72\r\n",
        "utf-8-sig",
    )
    links = GoldLink(expand("wd:Q585"), 8, 12), GoldLink(expand("wd:Q72"))
    expected = [Example("1", "Oslo or Oslo", links), Example("2", "NA", ())]
    assert read_gold(tmp_path / "gold.csv") == expected


def test_nif_whose_line_breaks_were_converted_is_refused(tmp_path):
    link = Link(expand("wd:Q585"), "Oslo", "Oslo", 3, 7, 1.0)
    turtle = Result("in\nOslo", (link,), "demo").to_rdf().serialize()
    (tmp_path / "gold.ttl").write_bytes(turtle.replace("\n", "\r\n").encode())
    with pytest.raises(kglink.KglinkError, match=r"not 'Oslo'.*line break"):
        read_gold(tmp_path / "gold.ttl")


def test_webqsp_equals_its_jsonl(shared):
    original = read_gold(shared / "data/gold/original/webqsp.test.entities.with_classes.json")
    converted = read_gold(shared / "data/gold/wikidata/webqsp.test.jsonl")
    assert list(map(facts, original)) == list(map(facts, converted))


def test_qald_gives_each_translation_the_entities_of_its_query(shared):
    original = read_gold(shared / "data/gold/original/qald-9-test-multilingual.json")
    by_id = {example.id: example for example in original}
    assert len(by_id) == 1670
    for example in read_gold(shared / "data/gold/dbpedia/qald9-de.test.jsonl"):
        ours = by_id[f"{example.id}-de"]
        assert {k.iri for k in ours.links} == {k.iri for k in example.links}
        assert ours.complete == example.complete


def test_nif_gives_sentences_without_the_documents_that_they_split(shared):
    examples = read_gold(shared / "data/gold/original/2019_05_19_VoxEL.ttl")
    assert (len(examples), sum(len(example.links) for example in examples)) == (94, 1107)
    assert GoldLink(expand("dbr:Salutation"), 2, 10) in examples[0].links
