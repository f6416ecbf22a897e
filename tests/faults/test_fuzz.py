"""Whatever kglink's own parsers and writers get, they give a sound value or a `KglinkError`."""

import csv
import io
import json
import re
from contextlib import suppress

import pyoxigraph
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kg_loaders.remote import crawl, failures, results, terms
from kg_loaders.remote.services import scan, virtuoso, wikibase
from kglink import KglinkError
from kglink.cli.inputs import Layout, read_items
from kglink.cli.outputs import Linked, write_csv, write_jsonl, write_nif
from kglink.evaluation.gold import read_gold
from kglink.exports import NIF
from kglink.features.values import agree
from kglink.nif import read_nif
from kglink.results import Result

from .damage import damaged


def made_of(*pieces, size=12):
    some = st.sampled_from(pieces) | st.sampled_from(pieces) | st.text(max_size=2)
    return st.lists(some, max_size=size).map("".join)


TEXT = made_of(*"\\\"'\n\r\t ;,=+-@(|<>#{}\0\x85\u2028", '"""', "\\u0022", "u", "1", "é", "🎉")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")

    def save(name, text):
        (folder / name).write_bytes(text.encode())
        return str(folder / name)

    return save


LINK = {"iri": "wd:Q585", "start": 0, "end": 4, "mention": "Oslo", "in_graph": True, "main": True}
GOLD = {"id": 1, "text": "Oslo", "lang": "en", "complete": True, "unmapped": 0, "links": [LINK]}
WEBQSP = {"question_id": "1", "utterance": "oslo", "entities": ["Q585", None]}
WEBQSP |= {"main_entity": "Q585", "main_entity_pos": [0, 4]}
QALD = {
    "id": 1,
    "question": [{"language": "en", "string": "Oslo"}],
    "query": {"sparql": "res:Oslo"},
}
TABLE = made_of(*',,;\t""\n\n', "\r\n", "Oslo", "Q585", "0", "4", "'=", size=20)
TURTLE = made_of(
    *(
        "<a:t> nif:isString 'Oslo' . ",
        "<a:p> nif:referenceContext <a:t> . ",
        "<a:p> ",
        "[] ",
        " . ",
    ),
    *("<a:p> nif:beginIndex 0 ; nif:endIndex 4 . ", "<a:p> its:taIdentRef <a:Oslo> . ", "'x' "),
    *("nif:isString ", "nif:endIndex ", "its:taIdentRef ", "<<( <a:a> <a:b> 1 )>> "),
    size=6,
).map(f"PREFIX nif: <{NIF}> PREFIX its: <http://www.w3.org/2005/11/its/rdf#> ".__add__)


@settings(max_examples=200)
@given(
    st.tuples(
        st.just("gold.json"),
        st.one_of(map(damaged, (GOLD, [WEBQSP], {"questions": [QALD]}))).map(json.dumps),
    )
    | st.tuples(st.just("gold.csv"), TABLE.map("text,iri,mention,start,end\n".__add__))
    | st.tuples(st.just("gold.ttl"), TURTLE)
)
def test_gold(saved, file):
    with suppress(KglinkError):
        for gold in read_gold(saved(*file)):
            assert isinstance(gold.lang, str | None)
            for link in gold.links:
                assert link.start is None or gold.text[link.start : link.end]


RECORD = {"id": 1, "text": "Oslo", "lang": "en", "mentions": [[0, 4]], "context": {"a": ["b"]}}


@settings(max_examples=100)
@given(
    damaged(RECORD).map(json.dumps) | TABLE.map("text,context\n".__add__) | TEXT,
    st.sampled_from(["in.csv", "in.txt"]),
    st.sampled_from([Layout(), Layout("text", ["context"], whole=True)]),
)
def test_texts_to_link(saved, content, name, layout):
    with suppress(KglinkError):
        for record, _ in read_items(saved(name, content), layout):
            assert isinstance(record["text"], str)


@example('\n\\"')
@given(TEXT)
def test_outputs_keep_a_text_and_run_no_formula(text):
    jsonl, table, nif = streams = [io.StringIO(newline="") for _ in range(3)]
    for write, stream in zip((write_jsonl, write_csv, write_nif), streams, strict=True):
        write([Linked({"text": text}, Result(text, (), "demo"))], stream)
        stream.seek(0)
    assert [json.loads(line)["text"] for line in jsonl.read().splitlines()] == [text]
    assert [context.text for context in read_nif(nif.read(), "output")] == [text]
    [row] = csv.DictReader(table)
    assert row["text"].replace("'", "") == text.replace("'", "")
    assert not re.match(r"\s*[=@]|[+-]\D", row["text"])
    assert not re.search(r"[;\t\r\n](=|[+@-].*[(|])", row["text"])


@given(TEXT.filter(lambda text: not re.search("[\0-\x08\x0b\x0c\x0e-\x1f]", text)))
def test_a_text_stays_one_literal_in_a_query(text):
    query = f"SELECT ?text {{ BIND({terms.literal(text)} AS ?text) }}"
    [row] = pyoxigraph.Store().query(terms.with_prefixes(query))
    assert (row["text"].value, terms.variables(query)) == (text, ["text", "text"])
    [triple] = pyoxigraph.parse(
        f"<a:a> <a:b> {terms.literal(text)} .\n", pyoxigraph.RdfFormat.N_TRIPLES
    )
    assert (triple.object.value, crawl._iri(text).count(">")) == (text, 1)


@given(TEXT)
def test_a_name_is_no_operator_in_a_search(name):
    assert re.fullmatch(
        r"""(\?o bif:contains '"[^"'\\]+"')?""", virtuoso.contains("?o", name) or ""
    )
    expression = terms.literal(scan._expression(name))
    [row] = pyoxigraph.Store().query(f'SELECT (REGEX("a", {expression}) AS ?fits) {{}}')
    assert row["fits"] is not None


TERM = {"type": "literal", "value": "Oslo", "xml:lang": "en", "datatype": "a:b"}
SOLUTIONS = {"head": {"vars": ["o"]}, "results": {"bindings": [{"o": TERM}]}}
HITS = {
    "search": [{"concepturi": "a:b", "match": {"type": "label", "language": "en", "text": "O"}}]
}
ERROR = {"error": {"code": "maxlag", "info": "Waiting"}}


@settings(max_examples=150)
@given(st.one_of(map(damaged, (SOLUTIONS, HITS, ERROR))).map(json.dumps) | TEXT)
def test_replies_of_services(text):
    reply = failures.Reply(200, {}, text, str)
    assert reply.gist().isprintable()
    with suppress(KglinkError):
        for row in results.rows(results.solutions(reply)):
            assert all(isinstance(v, str) and isinstance(t, str | None) for v, t in row.values())
    with suppress(KglinkError):
        assert all(isinstance(part, str) for hit in wikibase.read_hits(reply) for part in hit[:3])


@given(*[made_of("1867", "11", "07", "0", "٣", *"-/.,:+T Z", size=7)] * 2)
def test_values(one, other):
    assert isinstance(agree(one, other), bool)
    assert agree(one, one)
