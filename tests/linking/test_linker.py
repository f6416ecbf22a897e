import shutil
import subprocess
import sys
from itertools import count, islice

import pytest

import kglink
from kglink import KglinkError
from kglink.features.values import agree
from kglink.records import MAX_TEXT_LENGTH
from kglink.sources import kept_open

PEOPLE = """
:old rdfs:label "Ada Quill" ; :born "1815-12-10"^^xsd:date ; :staffNumber "E-1001" ; :works :lab .
:young rdfs:label "Ada Quill" ; :born "1990-01-31"^^xsd:date ; :staffNumber "E-1002" .
:lab rdfs:label "Brine Works" .
"""


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("Which planet is closer to the Sun than Mercury?", "planet"),
        ("Mercury was the singer of Queen", "singer"),
        ("where did andy murray start playing tennis?", "tennis"),
        ("Atlanta is the capital of Georgia", "state"),
        ("Tbilisi is the capital of Georgia", "Caucasus"),
    ],
)
def test_the_text_chooses_among_namesakes(linker, text, description):
    [link] = [k for k in linker.link(text) if k.mention in ("Mercury", "andy murray", "Georgia")]
    assert description in link.description


def test_context_is_evidence_and_is_not_linked(linker, found):
    assert found(linker.link("Paris")) == [("Paris", "Q90")]
    assert found(linker.link("Paris", context="Texas")) == [("Paris", "Q830149")]


@pytest.mark.parametrize(
    ("context", "entity"),
    [
        ({"http://example.org/born": 1990}, "young"),
        ({"Born": "1815-12-10T00:00:00Z"}, "old"),
        ({"year": [None, "1990"]}, "young"),
        ({"works": "brine works"}, "old"),
        ({"http://example.org/staffNumber": "E-1002", "born": 1815}, "young"),
    ],
)
def test_property_values_choose_among_namesakes(graph, context, entity):
    [link] = kglink.link("Ada Quill", graph(PEOPLE), context=context)
    assert link.iri == f"http://example.org/{entity}"
    assert link.score > 0.8
    assert "odds" in repr(link.explain())


def test_an_identifier_finds_an_entity_under_another_name(graph):
    context = {"http://example.org/staffNumber": "E-1001"}
    [link] = kglink.link("The Countess", graph(PEOPLE), mentions=[(0, 12)], context=context)
    assert link.iri == "http://example.org/old"


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("1867", "1867-11-07", True),
        ("1867/11/7", "+1867-11-07T00:00:00Z", True),
        ("1867-11-08", "1867-11-07", False),
        ("1.50", "1.5", True),
        ("1.5", "15", False),
        ("007", "7", False),
        ("wd:Q5", "http://www.wikidata.org/entity/Q5", True),
        ("?", "!", False),
    ],
)
def test_values_agree_as_what_they_are(one, other, expected):
    assert agree(one, other) is expected


def test_a_demonym_reaches_its_country(linker):
    [link] = linker.link("Gib mir alle kenianischen Filme.", mentions=[(13, 25)])
    assert link.label == "Kenya"
    [link] = linker.link("Dammi tutti i film francesi.", mentions=[(19, 27)])
    assert link.label == "France"


def test_a_given_span_that_fits_nothing_has_no_iri(linker, found):
    result = linker.link("Xqzvv Wrrgh met Marie Curie", mentions=[(0, 11), (16, 27)])
    assert found(result) == [("Xqzvv Wrrgh", None), ("Marie Curie", "Q7186")]


def test_marks_that_end_a_name_belong_to_its_mention(graph):
    kg = graph(':c rdfs:label "C" . :cpp rdfs:label "C++" .')
    [link] = kglink.link("Who designed C++?", kg)
    assert (link.mention, link.label) == ("C++", "C++")


@pytest.mark.parametrize("ranker", ["default", "fast"])
def test_the_rule_in_an_explanation_gives_the_score(ranker):
    result = kglink.link("The New York Times sent Michael Jordan to Paris", "demo", ranker)
    candidates = [candidate for link in result for candidate in link.candidates]
    assert len(candidates) > len(result) == 3
    for candidate in candidates:
        evidence = candidate.evidence
        assert evidence.rule.score(evidence.features) == pytest.approx(candidate.score, abs=1e-5)


def test_relations_are_ranked_by_the_question(linker):
    for text, label in (
        ("Wo wurde Marie Curie geboren?", "birth"),
        ("Who married Marie Curie?", "spouse"),
    ):
        assert label in linker.relations(linker.link(text))[0].label


def test_link_many_is_lazy_and_keeps_ids(linker):
    records = ({"id": i, "text": "Mailand", "lang": "it"} for i in count())
    results = list(islice(linker.link_many(records), 3))
    assert [(result.id, result[0].label) for result in results] == [(i, "Milano") for i in range(3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": None}, "must be a string"),
        ({"text": "x" * (MAX_TEXT_LENGTH + 1)}, "Split it"),
        ({"text": "Paris", "mentions": [(2, 9)]}, "no span"),
        ({"text": "Paris", "mentions": (0, 5)}, "pairs of offsets"),
        ({"text": "Paris", "mentions": [(0, 4.5)]}, "pairs of offsets"),
        ({"text": "Paris", "threshold": 50}, "from 0 to 1"),
        ({"text": "Paris", "where": "?x a ?y"}, r"\?entity"),
        ({"text": "Paris", "types": "https://www.wikidata.org/wiki/Q515"}, "has no class"),
        ({"text": "Paris", "ranker": "best"}, "not a ranker"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(KglinkError, match=message):
        kglink.link(kg="demo", **arguments)


def test_link_takes_an_open_graph_and_offsets_from_pandas(linker, found):
    assert found(kglink.link("Paris", linker.kg, mentions=[(0.0, 5.0)])) == [("Paris", "Q90")]


def test_an_unknown_device_is_refused():
    with pytest.raises(KglinkError, match="no device"):
        kglink.Linker("demo", "fast", device="gpu")


def test_long_texts_are_read_a_few_at_a_time():
    texts = iter(["Paris " * 2000] * 5)
    next(kglink.Linker("demo", "prior").link_many(texts))
    assert len(list(texts)) == 3


def test_link_keeps_a_graph_open_until_it_changes(tmp_path):
    file, store = tmp_path / "towns.csv", tmp_path / "store"
    for label in "Saltby", "Brineby":
        file.write_text(f"id,label\n1,{label}\n")
        kglink.load(store, file, progress=False)
        for kg in file, store:
            assert kglink.link(label, kg, "prior", mentions=[(0, len(label))])[0].label == label
            assert kept_open(kg) is kept_open(kg)
    shutil.rmtree(store)
    with pytest.raises(KglinkError, match="no store"):
        kglink.link("Brineby", store, "prior")


def test_linking_imports_nothing_heavy(linker):
    script = (
        "import sys, kglink; kglink.link('Paris', kg='demo');"
        "print(*sorted({'torch', 'transformers', 'duckdb', 'rdflib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize("space", ["\n", "\t", "\xa0"])
def test_any_white_space_is_a_space(space):
    def scores(text):
        return [link.score for link in kglink.link(text, "demo", "fast")]

    assert scores(f"she met{space}Marie{space}Curie") == scores("she met Marie Curie") != []
