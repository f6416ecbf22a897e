"""An explanation names the evidence that decided, and its figures give the score."""

from math import log

import numpy as np
import pytest

import kglink
from kglink.rankers.default.scoring import READS
from kglink.rankers.folder import NAMES, Saved

TOWNS = """
:a rdfs:label "Brineby" ; rdfs:comment "a town" ; :mayor :ada .
:b rdfs:label "Brineby" ; rdfs:comment "a town" ; :mayor :bo .
:ada rdfs:label "Ada Quill" . :bo rdfs:label "Bo Larkin" .
"""
KINDS = """
:a rdfs:label "Kestrel" ; rdfs:comment "a British rock band" .
:b rdfs:label "Kestrel" ; rdfs:comment "a warship of the navy" .
"""


def margin(link, iri):
    scores = {candidate.iri: candidate.score + 1e-9 for candidate in link.candidates}
    return log(scores.pop(iri) / max(scores.values()))


def first(kg, text, name, **options):
    start = text.index(name)
    return next(
        link for link in kglink.link(text, kg, threshold=0, **options) if link.start == start
    )


def test_the_sentence_gives_the_deciding_triple_and_without_it_the_margin_narrows(graph):
    text = "Bo Larkin spoke in Brineby"
    link = first(graph(TOWNS), text, "Brineby")
    explanation = link.explain()
    assert (
        explanation.summary == "Brineby (a town), not Brineby (a town): "
        "its mayor is Bo Larkin, which the text also names."
    )
    assert repr(explanation).startswith(f"'Brineby': {explanation.summary}")
    assert link.candidates[0].evidence.triples[0] == "Brineby mayor Bo Larkin"
    without = first(graph(TOWNS.replace("; :mayor :bo", "")), text, "Brineby")
    assert margin(without, link.iri) < margin(link, link.iri) - 1


def test_the_sentence_gives_the_deciding_word_and_without_it_the_margin_narrows(graph):
    kg = graph(KINDS)
    link = first(kg, "Kestrel hired a new drummer", "Kestrel")
    assert link.iri == "http://example.org/a"
    assert link.explain().summary.endswith("fits “drummer” in the text.")
    assert (
        margin(first(kg, "Kestrel hired a new", "Kestrel"), link.iri) < margin(link, link.iri) - 1
    )


def test_triples_are_sampled_by_the_text(graph):
    others = " ".join(f':x :p{n} :n{n} . :n{n} rdfs:label "Zq{n}" .' for n in range(10))
    kg = graph(
        f':x rdfs:label "Ada Quill" ; :instrument :v ; :employer :e .'
        f':v rdfs:label "violin" . :e rdfs:label "Brine Bank" . {others}'
    )
    for text, triple in ("Ada Quill plays music", "violin"), ("Ada Quill works in finance", "Bank"):
        assert first(kg, text, "Ada Quill").candidates[0].evidence.triples[0].endswith(triple)


def test_a_triple_to_another_mention_is_found_among_a_hubs(graph):
    others = " ".join(f':n{n} rdfs:label "Zq{n}" ; :bornIn :hub .' for n in range(300))
    kg = graph(f':hub rdfs:label "Saltby" . :ada rdfs:label "Ada Quill" ; :bornIn :hub . {others}')
    link = first(kg, "Ada Quill went home to Saltby", "Saltby")
    assert link.candidates[0].evidence.triples[0] == "Ada Quill born in Saltby"


def test_only_prominence_reads_popularity(tmp_path):
    (source := tmp_path / "g.csv").write_text(
        "id,label,description\nurn:a,Kestrel,a band\nurn:b,Kestrel,a ship\n"
    )
    seen = []
    for counts in "urn:a,9000\nurn:b,3\n", "urn:a,3\nurn:b,9000\n":
        (popularity := tmp_path / "p.csv").write_text("Entity,QRank\n" + counts)
        kg = kglink.load(tmp_path / "store", source, popularity=popularity, progress=False)
        [link] = kglink.link("The Kestrel was sunk", kg, mentions=[(4, 11)])
        seen.append(next(c.evidence.features for c in link.candidates if c.iri == "urn:a"))
    assert [name for name in seen[0] if seen[0][name] != seen[1][name]] == ["prominence"]


@pytest.mark.parametrize(
    ("ranker", "part"), [("default", "first"), ("default", "second"), ("fast", "first")]
)
def test_each_predicate_has_weights_only_on_its_own_features(ranker, part):
    saved = Saved.read(ranker)
    reach = np.abs(saved.weights[f"{part}.hidden"]) @ np.abs(saved.weights[f"{part}.out"])
    for name, weights in zip(saved.settings[part]["predicates"], reach.T, strict=True):
        read = set(np.array(saved.settings[part]["columns"])[weights > 0])
        assert read
        assert read <= set(READS[name])


@pytest.mark.parametrize("ranker", ["default", "fast", "xlnn"])
def test_values_are_part_of_the_computation_that_is_shown(graph, ranker):
    [link] = kglink.link(
        "Brineby",
        graph(TOWNS.replace(":bo .", ':bo ; :founded "1850" .')),
        ranker,
        mentions=[(0, 7)],
        context={"founded": 1850},
    )
    explanation = link.explain()
    assert explanation.summary.endswith("agrees better with the values that were given as context.")
    scores = [candidate.score for candidate in explanation.candidates]
    assert explanation.trace.calibration[-1].values == pytest.approx(scores, abs=1e-6)


@pytest.mark.parametrize("ranker", NAMES)
def test_every_ranker_opens_with_a_sentence(ranker):
    known, unknown = kglink.link("Paris or Xqzvv", "demo", ranker, mentions=[(0, 5), (9, 14)])
    assert known.explain().summary.startswith("Paris (capital")
    assert ", not " in known.explain().summary
    assert unknown.explain().summary.startswith("No link: ")
