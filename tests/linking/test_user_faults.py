"""Kinds of fault that users of other linkers report. Stores and endpoints have their own tests."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import kglink

CURIE, PARIS, MILAN = "Q7186", "Q90", "Q490"


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("Oslo, then Bergen,\tthen Oslo again.", ["Oslo", "Bergen", "Oslo"]),
        ("🎉👩‍🔬 off to Lisbon", ["Lisbon"]),
        ("Cafe\u0301   near Zu\u0308rich", ["Zu\u0308rich"]),
        ("İzmir and Gießen", ["İzmir", "Gießen"]),
        ("Kenya borders Uganda.", ["Kenya", "Uganda"]),
        ("Kenya", ["Kenya"]),
        ("Darwin's ship", ["Darwin"]),
        ("Darwin’s ship", ["Darwin"]),
        ("McDonald's", ["McDonald's"]),
        ("Flights from O'Hare to Côte d'Ivoire", ["O'Hare", "Côte d'Ivoire"]),
        ("我明年想去上海", ["上海"]),
        ("京都から大阪まで", ["京都", "大阪"]),
        ("who wrote Pride and Prejudise", ["Pride and Prejudise"]),
        ("", []),
        (" \r\n\t", []),
        ("???", []),
        ("who will show me the way", []),
    ],
)
def test_mentions_and_their_offsets(linker, text, mentions):
    result = linker.link(text)
    assert [link.mention for link in result] == mentions
    assert [text[link.start : link.end] for link in result] == mentions
    assert len({link.start for link in result}) == len(mentions)


def test_a_name_inside_a_name_is_not_linked(linker):
    [link] = linker.link("She joined the New York Times.")
    assert link.label == "The New York Times"


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("where was marie curie born", CURIE),
        ("WHERE WAS MARIE CURIE BORN", CURIE),
        ("Wo wurde Marie Curie geboren?", CURIE),
        ("Curie, Marie, 1867-1934", CURIE),
        ("so proud of #MarieCurie today", CURIE),
        ("Wo liegt Mailand?", MILAN),
        ("Where is Milan?", MILAN),
    ],
)
def test_case_form_and_language_do_not_matter(linker, found, text, entity):
    assert [iri for _, iri in found(linker.link(text))] == [entity]


def test_a_long_text_is_read_to_its_end(linker):
    text = "and then we walked on " * 1000 + "to Nairobi"
    assert [(link.label, link.end) for link in linker.link(text)] == [("Nairobi", len(text))]


def test_a_lone_candidate_can_be_refused(graph):
    kg = graph(':planet rdfs:label "Mercury"@en ; rdfs:comment "planet nearest the Sun"@en .')
    assert not kglink.link("the mercury in my thermometer", kg)
    assert kglink.link("How far is Mercury from the Sun?", kg)[0].iri.endswith("planet")


SMALL = """
:ada rdfs:label "Ada Quill" ; rdfs:comment "chemist" ; :worksAt :lab .
:ada2 rdfs:label "Ada Quill" ; rdfs:comment "opera singer" .
:lab rdfs:label "Brine Works" . :helmut rdfs:label "Helmut Zander" .
:firm rdfs:label "Tessaly Robotics" .
:north rdfs:label "Saltby" ; :locatedIn :norland .
:south rdfs:label "Saltby" ; :locatedIn :sudmark .
:norland rdfs:label "Norland" . :sudmark rdfs:label "Sudmark" .
:river rdfs:label "Orwen" . :hall rdfs:label "Larkin Hall" . :tool rdfs:label "Gridwright" .
"""


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("We ordered parts from Tesaly Robotics last week.", "firm"),
        ("The report was written in Gridwrigt.", "tool"),
        ("Das ist Helmut Zanders neues Buch.", "helmut"),
        ("She grew up in Saltby, Sudmark.", "south"),
        ("Ada Quill has left Brine Works.", "ada"),
        ("Ada Quill sang the soprano part in the opera.", "ada2"),
    ],
)
def test_a_small_graph_without_priors_gets_its_links(graph, text, entity):
    assert f"http://example.org/{entity}" in [link.iri for link in kglink.link(text, graph(SMALL))]


def test_scores_fall_with_the_evidence(linker):
    def score(text):
        [link] = linker.link(text, mentions=[(0, len(text.split(",")[0]))], threshold=0)
        assert len({candidate.iri for candidate in link.candidates}) == len(link.candidates)
        assert sum(candidate.score for candidate in link.candidates) <= 1.0001
        return link.score

    assert 1 >= score("Paris, France") > score("Paris") > score("Parisxq") >= 0


def test_ties_fall_the_same_way_in_every_process(graph):
    kg = graph(" ".join(f':c{i} rdfs:label "Cambridge" .' for i in range(5)))
    text = "I work in Cambridge"
    command = [sys.executable, "-m", "kglink", "link", text, "--kg", kg.source, "--threshold", "0"]
    answers = [
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    ]
    assert answers[0] == answers[1]
    assert json.loads(answers[0])["links"][0]["iri"] == kglink.link(text, kg, threshold=0)[0].iri


def test_types_and_patterns_restrict_links(linker):
    def label(**options):
        return linker.link("Washington", **options)[0].label

    assert label(types="wd:Q215627") == "George Washington"  # a human is a person
    assert label(types="Person") == label(types="Q5") == "George Washington"
    assert label(where="?entity wdt:P31 wd:Q5") == "George Washington"
    assert "George" not in label(types=["wd:Q2221906"])


def test_an_added_entity_links_at_once(graph, tmp_path):
    linker = kglink.Linker(kg := graph(':oslo rdfs:label "Oslo" .'))
    text = "Zorblat Labs opened an office"
    assert not linker.link(text)
    (tmp_path / "new.csv").write_text("id,label\nhttp://example.org/z,Zorblat Labs\n")
    kglink.add(kg.source, tmp_path / "new.csv", progress=False)
    assert [link.iri for link in linker.link(text)] == ["http://example.org/z"]


def test_redirects_lead_to_one_entity(graph):
    kg = graph(
        ':Mumbai rdfs:label "Mumbai" .'
        ':Bombay rdfs:label "Bombay" ; dbo:wikiPageRedirects :Mumbai .'
        ':Bombaim rdfs:label "Bombaim" ; dbo:wikiPageRedirects :Bombay .'
        ":a dbo:wikiPageRedirects :b . :b dbo:wikiPageRedirects :a ."
    )
    for name in ("Mumbai", "Bombay", "Bombaim"):
        assert kglink.link(f"Where is {name}?", kg)[0].iri == "http://example.org/Mumbai"


def test_a_disambiguation_page_is_never_returned(graph):
    links = " ".join(f':p{i} rdfs:label "P{i}" ; :see :page .' for i in range(9))
    kg = graph(
        ':page rdfs:label "Phoenix" ; dbo:wikiPageDisambiguates :city .'
        f':city rdfs:label "Phoenix, Arizona" . {links}'
    )
    [link] = kglink.link("Phoenix", kg)
    assert [candidate.iri for candidate in link.candidates] == ["http://example.org/city"]


def test_threads_agree_with_a_serial_run(linker):
    texts = [f"{i} flights from {a} to Paris" for i in range(250) for a in ("Oslo", "Georgia")] * 2
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(linker.link, texts)) == list(linker.link_many(texts))


def test_linkers_and_results_can_be_pickled(linker):
    result = linker.link("Marie Curie lived in Paris")
    assert pickle.loads(pickle.dumps(linker)).link(result.text) == result
    assert repr(pickle.loads(pickle.dumps(result))[0].explain()) == repr(result[0].explain())
