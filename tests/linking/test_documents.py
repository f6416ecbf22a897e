"""One document, one reading."""

import pytest

import kglink
from kglink.discourse.abbreviations import definitions

EX = "http://example.org/"
NEWS = """
:boe rdfs:label "Bank of England" ; rdfs:comment "central bank" ; a dbo:Organisation .
:bolan rdfs:label "Marc Bolan" ; skos:altLabel "BoE" ; a dbo:Person .
:charles rdfs:label "Charles Kennedy" ; rdfs:comment "British politician" ; a dbo:Person .
:john rdfs:label "John F. Kennedy" ; skos:altLabel "Kennedy" ; a dbo:Person .
:party rdfs:label "Liberal Democrats" ; a dbo:Organisation .
:barack rdfs:label "Barack Obama" ; skos:altLabel "Obama" ; a dbo:Person .
:leeds rdfs:label "Leeds" ; a dbo:Place .
:george rdfs:label "George Washington" ; a dbo:Person .
:tolkien rdfs:label "J. R. R. Tolkien" ; a dbo:Person .
:louis rdfs:label "St. Louis" ; a dbo:Place .
:panic rdfs:label "Panic! at the Disco" ; a dbo:Organisation .
"""
DISEASES = """
:cf rdfs:label "cystic fibrosis" . :failure rdfs:label "cardiac failure" ; skos:altLabel "CF" .
:ms rdfs:label "multiple sclerosis" . :lung rdfs:label "cystic fibrosis lung disease" .
"""
FILLER = "The weather stayed mild, and nothing else of note took place that day. " * 8


def linked(text, kg, **options):
    return [(k.mention, k.iri and k.iri.removeprefix(EX)) for k in kglink.link(text, kg, **options)]


@pytest.mark.parametrize(
    ("text", "short", "long"),
    [
        ("They met the Bank of England (BoE) today.", "BoE", "Bank of England"),
        (
            "with hereditary non-polyposis cancer (HNPC; n = 3)",
            "HNPC",
            "hereditary non-polyposis cancer",
        ),
        ("a gene for myotonic dystrophy (DM)", "DM", "myotonic dystrophy"),
        ("The WHO (World Health Organization) agreed.", "WHO", "World Health Organization"),
    ],
)
def test_definitions_are_found(text, short, long):
    assert {name: text[slice(*span)] for name, span in definitions(text).items()} == {short: long}


def test_other_brackets_define_nothing():
    assert not definitions("Paris (France) won (see above), as did Lyon (UK) and Metz (1998).")


@pytest.mark.parametrize("gap", ["", FILLER])
def test_a_defined_abbreviation_means_that_everywhere(graph, gap):
    text = f"The Bank of England (BoE) raised rates. {gap}The BoE meets again in May."
    kg = graph(NEWS)
    assert linked(text, kg) == [("Bank of England", "boe"), ("BoE", "boe"), ("BoE", "boe")]
    assert "stands for “Bank of England”" in kglink.link(text, kg)[-1].explain().summary


def test_so_it_does_in_a_vocabulary_and_in_given_mentions(graph):
    text, kg = "Patients with cystic fibrosis (CF) were seen. CF is inherited.", graph(DISEASES)
    assert linked(text, kg) == [("cystic fibrosis", "cf"), ("CF", "cf"), ("CF", "cf")]
    assert linked(text, kg, mentions=[(46, 48)]) == [("CF", "cf")]
    assert linked("CF is common.", kg) == [("CF", "failure")]
    text = "In cystic fibrosis (CF), CF lung disease is usual."
    assert linked(text, kg, mentions=[(25, 40)]) == [("CF lung disease", "lung")]


def test_an_abbreviation_of_something_unknown_is_not_linked(graph):
    text = "We used a correction factor (CF) throughout. The CF was small."
    assert linked(text, graph(DISEASES)) == []


@pytest.mark.parametrize("gap", ["", FILLER])
def test_a_surname_refers_back(graph, gap):
    text = f"Charles Kennedy led the Liberal Democrats. {gap}Mr Kennedy resigned in 2006."
    assert [iri for _, iri in linked(text, graph(NEWS))] == ["charles", "party", "charles"]


def test_two_people_with_one_surname_stay_apart(graph):
    text = (
        "Charles Kennedy spoke first. Kennedy was brief. "
        "He then quoted John F. Kennedy. Kennedy had been president."
    )
    assert [iri for _, iri in linked(text, graph(NEWS))] == ["charles", "charles", "john", "john"]


def test_a_surname_of_someone_unknown_is_not_linked_but_can_be_reported(graph):
    text, kg = "Darren Obama runs a bakery in Leeds. Obama opened it in 2019.", graph(NEWS)
    assert linked(text, kg) == [("Leeds", "leeds")]
    result = kglink.link(text, kg, unlinked=True)
    assert [(e.iri, e.label, [k.mention for k in e.links]) for e in result.entities] == [
        (None, "Darren Obama", ["Darren Obama", "Obama"]),
        (f"{EX}leeds", "Leeds", ["Leeds"]),
    ]


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("J. R. R. Tolkien never saw St. Louis. He stayed.", ["J. R. R. Tolkien", "St. Louis"]),
        ("We saw Panic! at the Disco play. It was loud.", ["Panic! at the Disco"]),
        ("I ❤️Leeds so much", ["Leeds"]),
    ],
)
def test_names_stay_whole(graph, text, mentions):
    assert [mention for mention, _ in linked(text, graph(NEWS))] == mentions


def test_no_span_crosses_a_sentence_or_a_bracket(graph):
    found = kglink.link("They thanked George. Washington was not amused.", graph(NEWS), threshold=0)
    assert found and not any("." in link.mention for link in found)
    assert linked("multiple sclerosis (MS)", graph(DISEASES))[0] == ("multiple sclerosis", "ms")


def test_a_link_far_away_settles_a_namesake(graph):
    kg = graph(
        ':a rdfs:label "Saltby" ; :in :norland . :b rdfs:label "Saltby" ; :in :sudmark .'
        ':c rdfs:label "Orwick" ; :in :sudmark . :d rdfs:label "Tarnby" ; :in :norland .'
        ':norland rdfs:label "Norland" . :sudmark rdfs:label "Sudmark" .'
    )
    for town, meant in ("Orwick", "b"), ("Tarnby", "a"):
        text = f"The fair opened in {town} on Monday. {FILLER}Then it moved on to Saltby."
        link = kglink.link(text, kg)[-1]
        assert link.iri == EX + meant
        assert f"“{town}”, elsewhere in the document" in link.explain().summary
        evidence = link.candidates[0].evidence
        assert evidence.rule.score(evidence.features) == pytest.approx(link.score, abs=1e-4)


def test_entities_come_once_and_the_most_salient_first(linker):
    text = "Marie Curie was born in Warsaw. She moved to Paris, where Curie taught. Curie died."
    result = linker.link(text)
    assert [(e.label, len(e.links)) for e in result.entities] == [
        ("Marie Curie", 3),
        ("Warsaw", 1),
        ("Paris", 1),
    ]
    assert sum(entity.salience for entity in result.entities) == pytest.approx(1)
    assert result.to_dict()["entities"][0]["spans"] == [[0, 11], [58, 63], [72, 77]]


def test_options_and_neighbours_in_a_batch_change_no_score(linker):
    texts = ["Darwin sailed from Plymouth. Georgia borders Turkey. Tbilisi is large.", "Paris"]
    usual = [[(k.iri, k.score) for k in linker.link(text)] for text in texts]
    for options in {"top_k": 0}, {"top_k": 50}, {"threshold": 0.01}, {"unlinked": True}:
        results = linker.link_many(texts, **options)
        assert [[(k.iri, k.score) for k in r if k.score >= 0.4] for r in results] == usual


def test_many_given_mentions_are_each_answered(linker):
    text = "Oslo and Paris. " * 20
    spans = [(start, start + size) for start in range(300) for size in (4, 5)]
    assert [(link.start, link.end) for link in linker.link(text, mentions=spans)] == spans


def test_a_surname_still_refers_back_after_many_uses(graph):
    text = "Charles Kennedy spoke. " + "Later Kennedy spoke again. " * 40
    assert [iri for _, iri in linked(text, graph(NEWS))] == ["charles"] * 41


def test_a_word_that_only_begins_a_name_is_no_mention(linker):
    text = "She joined The New York Times. The pay was poor. New staff left."
    assert [link.label for link in linker.link(text)] == ["The New York Times"]
