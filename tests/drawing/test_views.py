import pickle
import re
from html import unescape
from itertools import combinations
from xml.etree import ElementTree

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kglink
from kglink.drawing.diagram import MOST_NODES
from kglink.drawing.network import Network
from kglink.drawing.views import render
from kglink.explanation import Evidence, Similarity
from kglink.results import Candidate, Link, Result

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def kg():
    return kglink.open_kg("demo")


def plain(html):
    return unescape(re.sub("<[^>]*>", "", html))


@given(st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1), st.data())
def test_the_text_is_whole_whatever_its_spans(text, data):
    starts = data.draw(st.lists(st.integers(0, len(text) - 1), max_size=4))
    spans = [(start, data.draw(st.integers(start + 1, len(text)))) for start in starts]
    links = tuple(Link(None, None, text[a:b], a, b, 0) for a, b in spans)
    html = render("result", Result(text, links, "test"))
    assert plain(re.search("(?s)<p.*?</p>", html)[0]) == text


def test_half_an_emoji_can_be_saved_in_a_notebook():
    assert "a\ufffd".encode() in Result("a\ud83c", (), "test")._repr_html_().encode()


def test_a_link_shows_its_card_its_candidates_and_its_rule():
    [link] = kglink.link("Cambridge", "demo", "fast", mentions=[(0, 9)])
    shown = plain(render("link", link))
    rows = [row.text for row in link.explain().trace.tree]
    for part in (link.description, "city", "Cambridge, Massachusetts", *rows):
        assert part in shown
    assert f"{link.score:.2f}" in shown


def test_features_triples_and_similarities_are_shown_without_a_rule():
    similarity = Similarity("description", ["a"], ["b"], [[0.5]])
    evidences = Evidence({"odds": 20.0}, ["A likes B"], None, [similarity]), Evidence()
    candidates = tuple(Candidate("urn:a", "A", "", 0.5, own) for own in evidences)
    html = render("link", Link("urn:a", "A", "a", 0, 1, 0.5, candidates=candidates))
    assert "A likes B" in html
    assert "odds20.0000" in plain(html)
    assert 'alt="Token similarities"' in html


def test_an_entity_is_an_entity_that_draws_its_facts(kg):
    entity = kg.entity("wd:Q7186")
    assert entity == kg.backend.entities([entity.iri])[0] == pickle.loads(pickle.dumps(entity))
    assert entity != kg.entity("wd:Q5")
    shown = plain(entity._repr_html_())
    assert all(fact in shown for fact in ("human", "date of birth1867-11-07", "spousePierre Curie"))


def test_graphs_stay_drawable_through_networkx(kg):
    graph = kg.subgraph("wd:Q7186", hops=2)
    assert isinstance(graph, networkx.MultiDiGraph)
    assert "Warsaw" in graph.subgraph(list(graph)[1:]).svg()


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12))))
def test_every_node_and_edge_is_drawn_and_no_node_covers_another(edges):
    svg = ElementTree.fromstring((graph := Network(edges)).svg())
    boxes = [
        [float(rect.get(name)) for name in ("x", "y", "width", "height")]
        for rect in svg.findall(f"{SVG}g/{SVG}rect")
    ]
    assert len(boxes) == len(graph)
    assert len(svg.findall(f"{SVG}g/{SVG}path")) == len({(a, b) for a, b in edges if a != b})
    for a, b in combinations(boxes, 2):
        assert any(p[i] + p[i + 2] <= q[i] for p, q in ((a, b), (b, a)) for i in (0, 1))


def test_a_picture_drops_only_what_xml_cannot_hold():
    label = "New\xa0York می\u200cرود"
    svg = ElementTree.fromstring(Network([("\0\ud83c" + label, "b")]).svg())
    assert label in [text.text for text in svg.iter(f"{SVG}text")]


def test_what_is_too_large_to_draw_says_so():
    assert f"{MOST_NODES} of 2000 nodes" in Network(networkx.path_graph(2000)).svg()
    links = tuple(Link("urn:a", "A", "a", n, n + 1, 1.0) for n in range(60))
    assert "first 50 of 60" in Result("a" * 60, links, "test")._repr_html_()
