"""Thesauri and ontologies load as they are published."""

import json

import pytest
import rdflib

import kglink

OBO, EX = "http://purl.obolibrary.org/obo/", "http://example.org/"
PREFIXES = f"""@prefix : <{EX}> . @prefix obo: <{OBO}> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix meshv: <http://id.nlm.nih.gov/mesh/vocab#> . @prefix schema: <https://schema.org/> .
"""
OBO_TEXT = """format-version: 1.2
ontology: xo

[Term]
id: XO:1
name: growth defect

[Term]
id: XO:2
name: short stature
def: "Less height than is usual." []
synonym: "small height" EXACT []
is_a: XO:1 ! growth defect
relationship: part_of XO:1

[Term]
id: XO:3
name: obsolete dwarfed growth
is_obsolete: true
replaced_by: XO:2

[Term]
id: XO:4
name: obsolete humour
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""
REPLACED = [{"pred": f"{OBO}IAO_0100001", "val": "XO:2"}]
MEANT = {"definition": {"val": "Less height than is usual."}, "synonyms": [{"val": "small height"}]}
OBO_GRAPH = {
    "nodes": [
        {"id": f"{OBO}XO_1", "lbl": "growth defect", "type": "CLASS"},
        {"id": f"{OBO}XO_2", "lbl": "short stature", "type": "CLASS", "meta": MEANT},
        {
            "id": f"{OBO}XO_3",
            "lbl": "obsolete dwarfed growth",
            "meta": {"deprecated": True, "basicPropertyValues": REPLACED},
        },
        {"id": f"{OBO}XO_4", "lbl": "obsolete humour", "meta": {"deprecated": True}},
        {"id": f"{OBO}xo#part_of", "lbl": "part of", "type": "PROPERTY"},
    ],
    "edges": [{"sub": f"{OBO}XO_2", "pred": "is_a", "obj": f"{OBO}XO_1"}],
}


@pytest.fixture
def loaded(tmp_path):
    def load(content, name="graph.ttl", encoding="utf-8"):
        (tmp_path / name).write_text(PREFIXES * name.endswith(".ttl") + content, encoding)
        return kglink.load(tmp_path / "store", tmp_path / name, progress=False)

    return load


def names(kg):
    """Each entity's label and aliases, by the end of its IRI."""
    return {
        e.iri.split("/")[-1]: (
            *e.labels.values(),
            *sorted(a for own in e.aliases.values() for a in own),
        )
        for e in kg.entities([*kg])
    }


@pytest.mark.parametrize(
    "file",
    [
        (OBO_TEXT, "xo.obo"),
        (OBO_TEXT.replace("\n", "\r\n").rstrip(), "xo.obo", "utf-8-sig"),
        (json.dumps({"graphs": [OBO_GRAPH]}, indent=1), "xo.json"),
    ],
)
def test_obo(loaded, file):
    kg = loaded(*file)
    expected = {
        "XO_1": ("growth defect",),
        "XO_2": ("short stature", "dwarfed growth", "small height"),
    }
    assert names(kg) == expected
    assert kg.entities([f"{OBO}XO_3"])[0].description() == "Less height than is usual."
    assert f"{OBO}XO_1" in kg.superclasses([f"{OBO}XO_2"])[0]
    assert kglink.link("XO:2", kg)[0].iri == f"{OBO}XO_2"


def test_bad_obo_names_its_line(loaded):
    with pytest.raises(kglink.KglinkError, match=r"xo\.obo, line 6: bad OBO"):
        loaded(OBO_TEXT.replace("name: growth", "name growth"), "xo.obo")


XL = """:c a skos:Concept ; xl:prefLabel :l1 ; xl:altLabel [ xl:literalForm "maize"@en ] .
:l1 a xl:Label ; xl:literalForm "sweet corn"@en . :orphan xl:literalForm "lost"@en ."""


@pytest.mark.parametrize(
    ("turtle", "expected"),
    [
        (XL, {"c": ("sweet corn", "maize")}),
        (
            ':D1 rdfs:label "Fever" ; meshv:preferredConcept :M1 . :M1 a meshv:Concept ;'
            ' rdfs:label "Fever" ; meshv:term :T2 . :T2 a meshv:Term ; meshv:prefLabel "Pyrexia" ;'
            ' meshv:altLabel "Pyrexias" .',
            {"D1": ("Fever", "Pyrexia", "Pyrexias")},
        ),
        (
            'obo:NCBITaxon_2 a owl:Class ; rdfs:label "Bacteria" .',
            {"NCBITaxon_2": ("Bacteria",)},
        ),
        (':Margherita a owl:Class ; rdfs:label "Margherita" .', {"Margherita": ("Margherita",)}),
        (
            'schema:Book a rdfs:Class ; rdfs:label "Book" . schema:Tome a rdfs:Class ;'
            ' rdfs:label "Tome" ; schema:supersededBy schema:Book .',
            {"Book": ("Book", "Tome")},
        ),
        (  # a schema's classes are no entities, whatever their IRIs
            ':C100 a owl:Class ; rdfs:label "town" . :s a :C100 ; rdfs:label "Saltby" .',
            {"s": ("Saltby",)},
        ),
        (
            ':old rdfs:label "dropsy" ; owl:deprecated true ; dct:isReplacedBy :new .'
            ':new rdfs:label "edema" . :gone rdfs:label "vapours" ; owl:deprecated true .',
            {"new": ("edema", "dropsy")},
        ),
        (  # a law that another has replaced is still itself
            ':old rdfs:label "Salt Act" ; dct:isReplacedBy :new . :new rdfs:label "Brine Act" .',
            {"old": ("Salt Act",), "new": ("Brine Act",)},
        ),
    ],
)
def test_rdf_vocabularies(loaded, turtle, expected):
    assert names(loaded(turtle)) == expected


def test_skos_xl_in_an_rdflib_graph():
    kg = kglink.open_kg(rdflib.Graph().parse(data=PREFIXES + XL)).backend
    assert names(kg) == {"c": ("sweet corn", "maize")}


def test_a_term_that_is_replaced_later_becomes_a_name(loaded, tmp_path):
    kg = loaded(':old a skos:Concept ; rdfs:label "dropsy" . :new rdfs:label "edema" .')
    (tmp_path / "more.ttl").write_text(f"{PREFIXES}:old dct:isReplacedBy :new .")
    assert names(kglink.add(kg.source, tmp_path / "more.ttl", progress=False)) == {
        "new": ("edema", "dropsy")
    }


@pytest.mark.parametrize(
    "content",
    [
        f"item,itemLabel,country,countryLabel\n{EX}a,Saltby,{EX}n,Norland\n{EX}b,Orwick,{EX}n,Norland\n",
        f"{EX}a,Saltby\n{EX}b,Orwick\n",
        f"Saltby\t<{EX}a>\nOrwick\t<{EX}b>\n",
    ],
)
def test_usual_downloads_of_tables(loaded, content):
    assert names(loaded(content, "query.csv")) == {"a": ("Saltby",), "b": ("Orwick",)}


def test_owl_xml_is_refused_with_the_way_to_convert_it(loaded):
    content = '<?xml version="1.0"?>\n<Ontology xmlns="http://www.w3.org/2002/07/owl#"></Ontology>'
    with pytest.raises(kglink.KglinkError, match=r"robot convert --input pizza\.owl"):
        loaded(content, "pizza.owl")


def test_a_load_says_what_it_left_out(loaded):
    left_out = loaded(OBO_TEXT, "xo.obo").info()["history"][0]["left_out"]
    assert {why.split()[1]: count for why, count in left_out.items()} == {
        "other": 1,
        "properties": 1,
        "deprecated,": 1,
    }
