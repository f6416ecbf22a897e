"""A user's own thesaurus or catalogue, with no training and no settings."""

import pytest

import kglink
from kglink.candidates.vocabulary import is_vocabulary
from kglink.terms import shortens, stem, term_words

TERMS = [
    *("short stature", "seizure", "interferon gamma", "breast cancer", "lung cancer"),
    *("tumor", "hemolytic anemia", "type 2 diabetes", "type 1 diabetes", "fever"),
]
PRODUCTS = [
    "Brightline Cordless Drill 18V Blue - BL18X200",
    "Brightline Cordless Drill 18V Blue - BL18X300",
    "Brightline Orbital Sander With Dust Bag - OS450",
    "Northway Garden Hose 30 m Green - NW3000G",
]


@pytest.fixture
def table(tmp_path):
    """A store of labels. The earlier ones are the more popular, and each one's id is its place."""

    def build(labels):
        rows = (f'e{i},"{label}",{10 ** (len(labels) - i)}\n' for i, label in enumerate(labels))
        (tmp_path / "graph.csv").write_text("id,label,popularity\n" + "".join(rows))
        return kglink.load(tmp_path / "store", tmp_path / "graph.csv", progress=False)

    return build


def labels(text, kg, **options):
    return [link.label for link in kglink.link(text, kg, **options)]


def cell(text, kg, **options):
    return labels(text, kg, mentions=[(0, len(text))], **options)[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Tumours", "tumor"),
        ("haemolytic anaemia", "anemia, hemolytic"),
        ("IFN-γ", "ifn gamma"),
        ("diabetes type II", "Type 2 Diabetes"),
        ("Crohn's disease", "disease of Crohn"),
        ("Bäcker/in (m/w/d)", "Bäcker"),
        ("KX-TG6702B", "kxtg6702b"),
    ],
)
def test_spellings_of_one_term_have_the_same_stems(one, other):
    first, second = (sorted(filter(None, map(stem, term_words(t)))) for t in (one, other))
    assert first == second


def test_a_name_is_shortened_by_initials_and_by_cut_words():
    name = term_words("Centre Hospitalier Universitaire de Lille")
    assert shortens(["chu", "lille"], name) and shortens(["centre", "hosp", "univ", "lille"], name)
    assert not shortens(["chu", "lyon"], name) and not shortens(["lille"], name)


def test_the_graph_tells_whether_it_has_terms_or_names(table):
    assert is_vocabulary(table(TERMS)) and is_vocabulary(table(PRODUCTS))
    assert not is_vocabulary(table(["Ada Quill", "Brine Works", "Saltby", "chemist"]))
    assert not is_vocabulary(kglink.open_kg("demo").backend)


@pytest.mark.parametrize("ranker", ["default", "fast"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The child has short stature and seizures.", ["short stature", "seizure"]),
        ("levels of interferon-γ rose", ["interferon gamma"]),
        ("Two tumours and a haemolytic anaemia were seen.", ["tumor", "hemolytic anemia"]),
        (
            "She has cancer of the breast, and type II diabetes.",
            ["breast cancer", "type 2 diabetes"],
        ),
        ("Nothing of note was found today.", []),
    ],
)
def test_terms_are_found_in_running_text(table, ranker, text, expected):
    assert labels(text, table(TERMS), ranker=ranker) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cancer, breast", "breast cancer"),
        ("hemolitic anemia", "hemolytic anemia"),
        ("recurrent seizures", "seizure"),
        ("broken leg", None),
    ],
)
def test_a_cell_gets_its_term_or_none(table, text, expected):
    assert cell(text, table(TERMS)) == expected


def test_a_model_number_decides_across_its_separators(table):
    kg = table(PRODUCTS)
    assert cell("BL-18X300 drill by Brightline", kg) == PRODUCTS[1]
    assert labels("Brightline drill, cordless, BL18X-200", kg) == [PRODUCTS[0]]


@pytest.mark.parametrize("others", [[], TERMS * 2], ids=["names", "terms"])
def test_the_exact_spelling_beats_a_popular_twin(table, others):
    pairs = ["AB+", "AB-", "C", "C#", "Galaxy S21", "Galaxy S21+", "SHH", "Shh", "15 mm", "1.5 mm"]
    kg = table([*pairs, *others])
    assert [cell(name, kg) for name in pairs] == pairs
    assert [labels(name, kg) for name in pairs] == [[name] for name in pairs]


def test_another_sign_is_another_thing(table):
    assert cell("AB-", table(["AB+", "O+"])) is None


def test_a_partly_shortened_name_is_linked(table):
    hospitals = [f"Centre Hospitalier Universitaire de {town}" for town in ("Nantes", "Lille")]
    for others in [], ["Institut Pasteur", "Clinique Ambroise", "Hôpital Foch"]:
        assert cell("CHU Lille", table([*hospitals, *others])) == hospitals[1]


@pytest.mark.parametrize("text", ["Q7186", "wd:Q7186", "http://www.wikidata.org/entity/Q7186"])
def test_an_id_is_its_entity(text):
    assert cell(text, "demo") == "Marie Curie"
    assert labels(text, "demo") == ["Marie Curie"]


def test_a_notation_or_a_bare_id_is_its_entity_unless_it_is_a_name(graph):
    kg = graph(
        ':cooking rdfs:label "cooking" ; skos:notation "641.5" . :D17 rdfs:label "baking" .'
        ':novel rdfs:label "1984" . :other rdfs:label "frying" ; skos:notation "1984" .'
    )
    assert [cell(text, kg) for text in ("641.5", "D17", "1984")] == ["cooking", "baking", "1984"]
    assert "its id" in kglink.link("641.5", kg)[0].explain().summary


def test_the_years_of_a_heading_are_evidence(graph):
    kg = graph(
        ':old rdfs:label "Ada Quill" ; :born "1801-02-03"^^xsd:date ; :died "1866"^^xsd:gYear .'
        ':new rdfs:label "Ada Quill" ; :born "1911-07-09"^^xsd:date ; :died "1990"^^xsd:gYear .'
    )
    for years, meant in ("1801-1866", "old"), ("1911-1990", "new"):
        assert kglink.link(f"Quill, Ada, {years}", kg)[0].iri.endswith(meant)


def test_concepts_overrules_the_graph(table):
    text = "The child has Short Stature and a high fever."
    assert "fever" not in labels(text, table(TERMS), concepts=False)
    kg = table(["Short Stature", "Fever", "Seizure"])
    assert labels(text, kg, concepts=True) == ["Short Stature", "Fever"]


def test_types_follow_broader_terms(graph):
    kg = graph(
        ':fruit rdfs:label "fruit" . :citrus rdfs:label "citrus" ; skos:broader :fruit .'
        ':orange rdfs:label "orange" ; skos:broader :citrus . :colour rdfs:label "colour" .'
        ':hue rdfs:label "orange" ; rdfs:subClassOf :colour .'
    )
    for kind, meant in ("fruit", "orange"), ("http://example.org/colour", "hue"):
        assert kglink.link("orange", kg, types=kind)[0].iri == f"http://example.org/{meant}"


def test_an_added_term_links_at_once_and_a_removed_one_never(table, tmp_path):
    linker = kglink.Linker(kg := table(TERMS))
    assert not linker.link("She had night sweats.")
    (tmp_path / "more.csv").write_text("id,label\nnew,night sweat\n")
    kglink.add(kg.source, tmp_path / "more.csv", progress=False)
    assert [link.label for link in linker.link("She had night sweats.")] == ["night sweat"]
    kglink.remove(kg.source, "urn:kglink:new", progress=False)
    assert not linker.link("She had night sweats.")


def test_a_cells_first_capital_gives_way_to_its_context():
    [link] = kglink.link("Mercury", "demo", mentions=[(0, 7)], context="a toxic liquid metal")
    assert link.label == "mercury"
