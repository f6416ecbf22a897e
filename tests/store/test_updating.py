import random

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Relation
from kg_loaders.load import add, load, remove

EX = "http://example.org/"


@pytest.fixture(params=["rebuilt", "layered"])
def store(request, own):
    if request.param == "layered":
        request.getfixturevalue("layered")
    return own


def test_an_open_store_finds_what_was_added(store, turtle, found):
    version = store.version
    assert found(store, "Zorblat Labs") == []
    add(store.path, turtle(':z rdfs:label "Zorblat Labs" ; :in :old-velmar .'), progress=False)
    assert found(store, "Zorblat Labs") == found(store, "Zorblot Labs", "fuzzy") == ["z"]
    assert found(store, "zorblat", "words") == ["z"]
    assert store.connections([[EX + "z", EX + "velmar"]]) == [
        [(EX + "z", EX + "in", EX + "velmar")]
    ]
    assert store.version != version


def test_an_update_keeps_what_it_does_not_mention(store, turtle):
    [before], [relations] = store.entities([EX + "velmar"]), store.relations([EX + "velmar"])
    change = ':velmar rdfs:label "New Velmar"@en ; schema:description "a city"@en .'
    add(store.path, turtle(change), progress=False)
    [after] = store.entities([EX + "velmar"])
    assert after.labels == {**before.labels, "en": "New Velmar"}
    assert set(after.aliases["en"]) == {"Velmar", *before.aliases["en"]}
    assert after.descriptions == {"en": "a city"}
    assert (after.types, after.values, after.same_as) == (
        before.types,
        before.values,
        before.same_as,
    )
    assert store.relations([EX + "velmar"]) == [relations]
    assert store.find(["new velmar"])[0][0].degree == 2


def test_a_removed_entity_leaves_no_trace(store, found):
    remove(store.path, EX + "old-velmar", progress=False)
    assert store.entities([EX + "velmar", EX + "old-velmar"]) == [None, None]
    for how in ("exact", "fuzzy", "words"):
        assert found(store, "Grey Harbour", how) == []
    assert Relation(EX + "bornIn") not in store.relations([EX + "ilse"])[0]
    assert Relation(EX + "twin", True) not in store.relations([EX + "velmar-hills"])[0]
    assert store.with_value(EX + "code", ["007"]) == [[]]
    assert len(store) == 3


def test_removing_an_unknown_iri_removes_nothing(own):
    with pytest.raises(KglinkError, match="nobody"):
        remove(own.path, EX + "ilse", EX + "nobody", progress=False)
    assert len(own) == 4


def test_a_store_can_be_emptied_and_filled_again(turtle, tmp_path, found):
    source = turtle(':a rdfs:label "Alone" .')
    store = load(tmp_path / "store", source, progress=False)
    remove(store.path, EX + "a", progress=False)
    assert [found(store, "alone", how) for how in ("exact", "fuzzy", "words")] == [[], [], []]
    assert found(add(store.path, source, progress=False), "alone") == ["a"]


def _everything(store, iris):
    """All that a store answers, except priors, which older layers do not keep up to date."""
    names = [f"name {iri.rpartition('/')[2]}" for iri in iris]
    return (
        sorted(store),
        store.info()["triples"],
        [e and (e.iri, e.labels, set(e.aliases.get("", ()))) for e in store.entities(iris)],
        [{relation: sorted(v) for relation, v in of.items()} for of in store.relations(iris)],
        [{(match.iri, match.kind) for match in matches} for matches in store.find(names)],
        store.connections([iris]),
        sorted(store.with_value(EX + "code", ["x"])[0]),
        sorted(match.iri for match in store.prominent(999)),
    )


@pytest.mark.usefixtures("layered")
def test_any_changes_give_what_one_load_would(turtle, tmp_path):
    rng = random.Random(1)
    live = [f"e{n}" for n in range(150)]
    iris = [EX + name for name in live]

    def entity(name):
        label = (name, "rdfs:label", f'"Name {name}"')
        return [label, (name, ":code", '"x"'), (name, ":to", ":hub"), edge(name)]

    def edge(name):
        return name, f":p{rng.randrange(2)}", ":" + rng.choice(live)

    def file(triples):
        return turtle("".join(f":{s} {p} {o} .\n" for s, p, o in triples))

    triples = [triple for name in live for triple in entity(name)]
    store = load(tmp_path / "changed", file(triples), progress=False)
    depths, targets = [], []
    for step in range(18):
        if step % 3 == 2:
            live.remove(gone := rng.choice([name for name in live if name not in targets]))
            triples = [(s, p, o) for s, p, o in triples if s != gone and o != f":{gone}"]
            remove(store.path, EX + gone, progress=False)
        else:
            if step % 3:  # chains of redirects, which span layers
                live.remove(old := targets[-1] if step % 2 == 0 else rng.choice(live))
                targets.append(rng.choice(live))
                new = [(old, "dbo:wikiPageRedirects", ":" + targets[-1])]
            else:
                iris.append(f"{EX}n{step}")
                new = [*entity(f"n{step}"), edge(rng.choice(live))]
                new += [(f"n{step}", ":knew", f":{name}") for name in targets]
            triples += new
            add(store.path, file(new), progress=False)
        depths.append(store.info()["layers"])
        if step % 6 == 5:
            fresh = load(tmp_path / "fresh", file(triples), progress=False)
            assert _everything(store, [*iris, EX + "hub"]) == _everything(
                fresh, [*iris, EX + "hub"]
            )
    assert 3 <= max(depths) <= 5
