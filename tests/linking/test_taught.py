"""`links=` teaches a store how people write its entities."""

import csv
import json

import pytest
from click.testing import CliRunner

import kglink
from kglink.cli import main
from kglink.sources import DEMO

WD = "http://www.wikidata.org/entity/"
CURIE, PARIS, OSLO, MILAN = (WD + item for item in ("Q7186", "Q90", "Q585", "Q490"))


@pytest.fixture
def kg(tmp_path):
    return kglink.load(tmp_path / "store", DEMO, progress=False)


@pytest.fixture
def teach(kg, tmp_path):
    def add(text, *links):
        spans = [(iri, text.index(name), len(name)) for name, iri in links]
        row = {"text": text, "links": [{"iri": i, "start": s, "end": s + n} for i, s, n in spans]}
        (tmp_path / "gold.jsonl").write_text(json.dumps(row))
        kglink.add(kg.source, links=tmp_path / "gold.jsonl")

    return add


def iris(text, kg, **options):
    return [link.iri for link in kglink.link(text, kg, **options)]


@pytest.mark.parametrize("ranker", ["default", "fast", "prior", "matcher", "xlnn"])
def test_a_taught_wording_is_found_and_linked_in_other_texts(kg, teach, ranker):
    teach("we flew to the tiger town", ("tiger town", OSLO))
    assert iris("how cold is tiger town in winter?", kg, ranker=ranker) == [OSLO]


def test_a_correction_holds_and_so_does_a_correction_of_it(kg, teach):
    text = "She moved to Paris last year."
    for meant in OSLO, MILAN, PARIS:
        teach(text, ("Paris", meant))
        assert iris(text, kg) == iris("Is Paris large?", kg) == [meant]


def test_each_text_keeps_its_own_correction(kg, teach):
    meant = {"He was born in Paris, they say.": OSLO, "Trains to Paris are late.": MILAN}
    for text, iri in meant.items():
        teach(text, ("Paris", iri))
    assert {text: iris(text, kg)[0] for text in meant} == meant
    assert "taught" in kglink.link(text, kg)[0].explain().summary


def test_a_deleted_link_stays_away(kg, teach):
    text = "Marie Curie lived in Paris"
    teach(text, ("Marie Curie", CURIE))
    assert iris(text, kg) == [CURIE]


def test_so_does_a_link_that_no_name_of_the_graph_led_to(kg, teach):
    text = "who wrote Pride and Prejudise"
    assert iris(text, kg)
    teach(text, ("Pride and Prejudise", None))
    assert iris(text, kg) == []


def test_a_taught_word_does_not_break_up_a_longer_name(kg, teach):
    teach("York is old.", ("York", OSLO))
    assert [link.label for link in kglink.link("She joined the New York Times.", kg)] == [
        "The New York Times"
    ]


def test_a_corrected_spreadsheet_goes_straight_back(kg, tmp_path):
    (tmp_path / "in.csv").write_text("city\nParis\nKristiania By\nMilan\n")
    out = tmp_path / "out.csv"
    command = ["link", "--kg", kg.source, "-i", tmp_path / "in.csv", "--column", "city", "--whole"]

    def linked():
        CliRunner().invoke(main, [*map(str, [*command, "-o", out])], catch_exceptions=False)
        return [*csv.DictReader(out.read_text().splitlines())]

    rows = linked()
    rows[1]["iri"], rows[2]["iri"] = "wd:Q585", ""
    with out.open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    assert CliRunner().invoke(main, ["add", kg.source, "--links", str(out)]).exit_code == 0
    assert [row["iri"] for row in linked()] == [PARIS, OSLO, ""]


def test_anchor_counts_add_names_and_shift_priors(graph, tmp_path):
    kg = graph(':a rdfs:label "Saltby" . :b rdfs:label "Saltby" . :c rdfs:label "Brine Works" .')
    counts, texts = tmp_path / "anchors.csv", tmp_path / "anchor-text.ttl"
    counts.write_text("anchor,iri,count\nSaltby,http://example.org/b,40\nSaltby,,3\n")
    texts.write_text(
        '<http://example.org/c> <http://dbpedia.org/ontology/wikiPageWikiLinkText> "Pickle"@en .\n'
    )
    kglink.add(kg.source, links=[counts, texts])
    assert iris("She left Saltby to work at Pickle.", kg) == [
        f"http://example.org/{x}" for x in "bc"
    ]
    assert kglink.add(kg.source, links=counts).info()["anchors"] == 2


def test_what_was_taught_outlives_other_changes(kg, teach, tmp_path):
    teach("tiger town", ("tiger town", OSLO))
    (tmp_path / "new.csv").write_text("id,label\nurn:x:z,Zorblat Labs\n")
    kglink.add(kg.source, tmp_path / "new.csv", progress=False)
    assert iris("tiger town", kg) == [OSLO]
    kglink.remove(kg.source, OSLO, progress=False)
    assert iris("tiger town", kg) == []


def test_a_load_learns_too_with_bare_ids(tmp_path):
    (tmp_path / "graph.csv").write_text("id,label\n7,heart attack\n8,common cold\n")
    (tmp_path / "links.csv").write_text("text,iri\nMI,7\n")
    options = {"links": tmp_path / "links.csv", "base": "http://x.example/", "progress": False}
    kg = kglink.load(tmp_path / "store", tmp_path / "graph.csv", **options)
    assert iris("He had an MI last year.", kg) == ["http://x.example/7"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("anchor,iri,count\nOslo,urn:x:nowhere,1\n", "none of the linked entities"),
        ("anchor,iri,count\nOslo,wd:Q585,many\n", "line 2"),
        ("anchor,count\nOslo,1\n", "needs the columns anchor and iri"),
    ],
)
def test_bad_links_change_nothing(kg, tmp_path, content, message):
    (tmp_path / "bad.csv").write_text(content)
    before = kg.version
    with pytest.raises(kglink.KglinkError, match=message):
        kglink.add(kg.source, links=tmp_path / "bad.csv")
    assert kg.version == before


def test_a_correction_outweighs_the_rest_of_its_document(kg, teach):
    text = "Marie Curie spoke. Then Curie left. Later Curie came back."
    assert iris(text, kg) == [CURIE] * 3
    teach(text, ("Marie Curie", CURIE), ("Curie left", OSLO))
    assert iris(text, kg) == [CURIE, OSLO]
