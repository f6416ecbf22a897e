import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from rapidfuzz.distance import Levenshtein

import kglink
from kg_loaders.errors import KglinkError
from kg_loaders.graph import Entity, NameKind, Relation, Triple, Value
from kg_loaders.load import load
from kg_loaders.names import language_bit
from kg_loaders.prefixes import expand
from kg_loaders.store import Store
from kglink.candidates.known import place

EX = "http://example.org/"


def test_namesakes_come_once_with_their_best_kind_and_all_their_languages(towns):
    [matches] = towns.find(["#VELMAR"])
    assert [(match.iri, match.name, match.kind) for match in matches] == [
        (EX + "velmar", "Velmar", NameKind.LABEL),
        (EX + "velmar-hills", "Velmar", NameKind.SHORT),
        (EX + "oren", "Velmar", NameKind.ALIAS),
    ]
    assert matches[0].languages == sum(map(language_bit, ("en", "fr", "it")))
    assert matches[0].prior == towns.top_prior == 3
    assert towns.find(["velmar", "nowhere", "", "\ud800"], limit=1) == [matches[:1], (), (), ()]


def test_a_part_names_the_whole_label(towns):
    assert [(match.name, match.kind) for match in towns.find(["brandtner"])[0]] == [
        ("Oren Brandtner", NameKind.PART),
        ("Ilse Brandtner", NameKind.PART),
    ]


def test_classes_predicates_and_bare_objects_are_not_linked(towns):
    assert towns.find(["town", "born in", "unlisted"]) == [(), (), ()]
    iris = [EX + "Town", EX + "bornIn", EX + "unlisted"]
    assert towns.labels(iris, "de") == ["Stadt", "born in", None]
    assert towns.entities([EX + "unlisted"]) == [None]
    assert towns.relations([EX + "unlisted"]) == [{Relation(EX + "country", True): [EX + "velmar"]}]


def test_the_record_is_whole_and_reached_through_redirects(towns):
    velmar = Entity(
        EX + "velmar",
        {"en": "Velmar", "fr": "Velmar", "de": "Welmär", "ja": "ヴェルマー"},
        {"en": ("Grey Harbour", "Old Velmarport"), "it": ("VELMAR",)},
        {"en": "port on the Ash Sea"},
        types=(EX + "Port",),
        same_as=("http://other.example/velmar",),
        values={
            EX + "code": (Value("007"),),
            EX + "population": (Value("41000", expand("xsd:integer")),),
        },
    )
    assert towns.entities([EX + "velmar", EX + "old-velmar"]) == [velmar, velmar]


def test_triples_are_read_in_both_directions(towns):
    [relations] = towns.relations([EX + "velmar"])
    assert {relation: set(iris) for relation, iris in relations.items()} == {
        Relation(expand("rdf:type")): {EX + "Port"},
        Relation(EX + "twin"): {EX + "velmar-hills"},
        Relation(EX + "country"): {EX + "unlisted"},
        Relation(EX + "bornIn", True): {EX + "ilse", EX + "oren"},
    }
    assert towns.connections([[EX + "ilse", EX + "velmar", EX + "nobody"], []]) == [
        [Triple(EX + "ilse", EX + "bornIn", EX + "velmar")],
        [],
    ]
    assert towns.superclasses([EX + "Port"]) == [{EX + "Port", EX + "Town", EX + "Place"}]
    assert towns.with_value(EX + "code", ["007", "7"]) == [[EX + "velmar"], []]


def test_entities_can_be_listed_sampled_and_ranked(towns):
    assert sorted(towns) == [EX + name for name in ("ilse", "oren", "velmar", "velmar-hills")]
    assert len(towns) == len(set(towns.sample(99))) == 4
    assert towns.sample(2, seed=1) == pickle.loads(pickle.dumps(towns)).sample(2, seed=1)
    names = [match.name for match in towns.prominent(3)]
    assert names == ["Velmar", "Oren Brandtner", "Velmar (hill town)"]


def test_word_search_prefers_rare_words_and_then_prominence(towns, found):
    assert found(towns, "Brandtner", "words") == ["oren", "ilse"]
    assert found(towns, "Brandtner, Ilse", "words") == ["ilse", "oren"]
    assert towns.find(["", "unheard of"], "words") == [(), ()]
    with pytest.raises(KglinkError, match="fuzzy"):
        towns.find(["Velmar"], "vague")


def test_fuzzy_search_agrees_with_comparing_every_name(turtle, tmp_path):
    rng = random.Random(0)
    names = sorted({"".join(rng.choices("abд猫", k=rng.randint(1, 12))) for _ in range(900)})
    source = turtle("".join(f':{n} rdfs:label "{name}" .\n' for n, name in enumerate(names)))
    store = load(tmp_path / "store", source, progress=False)
    for name in rng.choices(names, k=400):
        for _ in range(rng.randint(0, 2)):
            at = rng.randint(0, len(name))
            name = name[:at] + rng.choice(["", "a", "猫"]) + name[at + rng.randint(0, 1) :] or "x"
        distances = {other: Levenshtein.distance(name, other) for other in names}
        near = {o for o, d in distances.items() if d <= 1 + (min(len(o), len(name)) >= 8)}
        matches = [match.name for match in store.find([name], "fuzzy", 999)[0]]
        assert set(matches) == near
        assert matches == sorted(matches, key=distances.get)


def test_hubs_and_common_words(turtle, tmp_path, found, monkeypatch):
    monkeypatch.setattr("kg_loaders.store.columns.SMALL_FILE", 0)  # as in a large store
    count = 1500
    spokes = (f':s{n} rdfs:label "Spoke n{n}" ; :to :hub . :hub :has :s{n} .' for n in range(count))
    source = turtle(':hub rdfs:label "Hub" . :s1 :to :s7 .' + "\n".join(spokes))
    store = load(tmp_path / "store", source, progress=False)
    spokes = store.relations([EX + "hub"])[0][Relation(EX + "to", True)]
    assert len(set(spokes)) == count
    assert spokes[-1] == spokes[count - 1 :][0]
    assert store.connections([{EX + "hub", EX + "s9"}]) == [
        [(EX + "hub", EX + "has", EX + "s9"), (EX + "s9", EX + "to", EX + "hub")]
    ]
    by_part = found(store, "spoke")
    assert (len(by_part), by_part[0]) == (20, "s7")
    assert found(store, "spoke", "words")[0] == "s7"
    for n in range(0, count, 100):
        assert found(store, f"n{n} spoke", "words", 1) == [f"s{n}"]


def test_reading_imports_nothing_heavy(towns):
    script = (
        "import sys; from kg_loaders.store import Store\n"
        "assert Store(sys.argv[1]).find(['Velmer'], 'fuzzy')[0]\n"
        "assert not {'duckdb', 'rdflib', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, towns.source], check=True)


def test_a_store_of_format_1_opens(found):
    """It was built from towns.ttl. Never build it again: add one for each new format."""
    store = Store(Path(__file__).parent / "format-1")
    assert found(store, "Welmar") == found(store, "ヴェルマー") == ["velmar"]
    assert found(store, "Ilse Brantner", "fuzzy") == found(store, "ilse", "words") == ["ilse"]
    assert store.entities([EX + "old-velmar"])[0].description() == "port on the Ash Sea"
    assert store.with_value(EX + "code", ["007"]) == [[EX + "velmar"]]
    assert len(store.connections([list(store)])[0]) == 4


def test_a_store_of_format_2_opens(found):
    """It was built from towns.ttl, with a count and a correction. Never build it again."""
    store = Store(Path(__file__).parent / "format-2")
    assert (
        found(store, "Welmar")
        == found(store, "Ash Port")
        == found(store, "old harbour")
        == ["velmar"]
    )
    [[(_, count)], [(judged, _)]] = store.anchors(["ash port", "old harbour"])
    assert count == 12
    assert judged.place == place("We sailed from the old harbour at noon.", 19, 30)


def test_a_store_of_format_1_can_be_taught(found, tmp_path):
    path = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "old")
    (tmp_path / "anchors.csv").write_text(f"anchor,iri\nAsh Port,{EX}velmar\n")
    store = kglink.add(path, links=tmp_path / "anchors.csv")
    assert found(store, "Welmar") == found(store, "Ash Port") == ["velmar"]
