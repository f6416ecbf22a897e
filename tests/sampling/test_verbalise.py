import pytest

import kglink
from kg_loaders.graph import Triple
from kg_loaders.prefixes import expand
from sampling.verbalise import local_name, verbalise


@pytest.mark.parametrize(
    ("triple", "lang", "sentence"),
    [
        ("wd:Q7186 wdt:P19 wd:Q270", None, "Marie Curie place of birth Warsaw"),
        ("wd:Q7186 wdt:P19 wd:Q270", "de-at", "Marie Curie Geburtsort Warschau"),
        ("wd:Q142 wdt:P36 wd:Q90", "zh", "法国 首都 巴黎"),
        ("wd:Q90 dbo:twinTown dbr:Rio_de_Janeiro", "it", "Parigi twin town Rio de Janeiro"),
    ],
)
def test_a_triple_is_told_in_the_nearest_language(triple, lang, sentence):
    kg = kglink.open_kg("demo").backend
    assert verbalise(kg, [Triple(*map(expand, triple.split()))], lang) == [sentence]


@pytest.mark.parametrize(
    ("iri", "name"),
    [
        ("rdf:type", "type"),
        ("dbo:wikiPageID", "wiki page ID"),
        ("dbo:SoccerPlayer", "Soccer Player"),
        ("dbr:AC/DC", "AC/DC"),
        ("dbr:Paul_McCartney", "Paul McCartney"),
        ("dbr:Which%3F", "Which?"),
        ("http://example.org/hasURLPattern/", "has URL pattern"),
        ("urn:shop:red_mug", "red mug"),
    ],
)
def test_an_iri_without_a_label_is_spelt_out(iri, name):
    assert local_name(expand(iri)) == name
