import pytest
import requests
from pynif import NIFCollection

WD = "http://www.wikidata.org/entity/"
TEXT = '🎉👩‍🔬 "Qqxz"\r\nMarie Curie was born in Warsaw.'
PREFIX = "@prefix nif: <http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#> . "


def post(url, turtle):
    headers = {"Content-Type": "application/x-turtle;charset=UTF-8"}
    return requests.post(f"{url}/nif", turtle.encode(), headers=headers)


def annotated(url, *spans):
    collection = NIFCollection(uri="http://example.org/set")
    iri = f"http://example.org/doc#char=0,{len(TEXT)}"
    context = collection.add_context(uri=iri, mention=TEXT)
    for name in spans:
        context.add_phrase(beginIndex=TEXT.index(name), endIndex=TEXT.index(name) + len(name))
    [answer] = NIFCollection.loads(post(url, collection.dumps(format="turtle")).text).contexts
    assert (answer.original_uri, answer.mention) == (iri, TEXT)
    return {TEXT[own.beginIndex : own.endIndex]: own.taIdentRef for own in answer.phrases}


def test_names_are_found_at_offsets_in_code_points(url, linker):
    assert annotated(url) == {link.mention: link.iri for link in linker.link(TEXT)} != {}


def test_given_spans_are_the_only_ones_linked(url):
    expected = {"Warsaw": WD + "Q270", "Qqxz": "http://aksw.org/notInWiki/Qqxz"}
    assert annotated(url, "Warsaw", "Qqxz") == expected


def test_a_published_document_keeps_its_spans(url, shared):
    turtle = (shared / "reference/recorded/nif/example-nif21.ttl").read_text()
    [sent], [answer] = (NIFCollection.loads(t).contexts for t in (turtle, post(url, turtle).text))
    assert {own.mention for own in answer.phrases} == {own.mention for own in sent.phrases}
    assert WD + "Q414" in {own.taIdentRef for own in answer.phrases}


@pytest.mark.parametrize(
    ("turtle", "cause"),
    [
        ("<html>", "not Turtle"),
        ("", "no text"),
        ('<urn:a> nif:isString "Oslo" . <urn:b> nif:referenceContext <urn:a> .', "beginIndex"),
        pytest.param(
            "<a:a> <a:b> " + "<<( <a:a> <a:b> " * 45_000 + "1" + " )>>" * 45_000 + " .",
            "triple terms",
            id="so deep that it would crash the parser",
        ),
        ('<urn:a#1> nif:isString "Oslo" . <urn:a#2> nif:isString "Rome" .', "one at a time"),
    ],
)
def test_a_bad_document_is_told_its_fault(url, turtle, cause):
    reply = post(url, PREFIX + turtle)
    assert reply.status_code == 400
    assert cause in reply.json()["error"]
