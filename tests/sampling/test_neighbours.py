import os
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kglink
from kg_loaders.graph import Relation, Triple
from kg_loaders.prefixes import expand
from sampling.neighbours import sample_triples


class Triples:
    """The slow, obvious graph."""

    def __init__(self, triples):
        self.triples = sorted({Triple(*triple) for triple in triples})

    def about(self, iri):
        return {t for t in self.triples if iri in (t.subject, t.object)}

    def relations(self, iris):
        found = [{} for _ in iris]
        for iri, relations in zip(iris, found, strict=True):
            for s, p, o in self.triples:
                if s == iri:
                    relations.setdefault(Relation(p), []).append(o)
                if o == iri:
                    relations.setdefault(Relation(p, True), []).append(s)
        return found

    def connections(self, groups):
        return [[t for t in self.triples if {t.subject, t.object} <= set(g)] for g in groups]


nodes = st.sampled_from("abcdef")
graphs = st.lists(st.tuples(nodes, st.sampled_from("pqr"), nodes), max_size=40).map(Triples)
requests = st.lists(st.tuples(nodes, st.sets(nodes, max_size=3)), min_size=1, max_size=8)


@given(graphs, requests, st.integers(0, 8), st.integers(0, 3))
def test_samples_are_full_and_without_repeats_with_the_context_first(kg, asked, size, seed):
    subjects, contexts = zip(*asked, strict=True)
    samples = sample_triples(kg, subjects, contexts, size, seed)
    for subject, context, sample in zip(subjects, contexts, samples, strict=True):
        known = kg.about(subject)
        joining = {t for t in known if (t.object if t.subject == subject else t.subject) in context}
        assert len(sample) == len(set(sample)) == min(size, len(known))
        assert set(sample) <= known
        assert set(sample[: len(joining)]) <= joining
        assert sample_triples(kg, [subject], [context], size, seed) == [sample]


def test_each_relation_gets_a_triple_before_any_gets_two():
    kg = Triples(
        [*(("s", "many", f"o{n}") for n in range(50)), ("s", "one", "x"), ("y", "in", "s")]
    )
    for seed in range(20):
        [sample] = sample_triples(kg, ["s"], [()], 4, seed)
        assert Counter(t.predicate for t in sample) == {"many": 2, "one": 1, "in": 1}


def test_every_neighbour_is_about_as_likely():
    kg = Triples(("s", "p", f"o{n}") for n in range(10))
    drawn = Counter(t for seed in range(1000) for t in sample_triples(kg, ["s"], [()], 3, seed)[0])
    assert len(drawn) == 10
    assert all(240 < count < 360 for count in drawn.values())


def test_a_hub_is_read_only_where_it_is_sampled():
    reads = []

    class Million(Sequence):
        def __len__(self):
            return 1_000_000

        def __getitem__(self, index):
            reads.append(index)
            return f"n{index}"

    class Hub(Triples):
        def relations(self, iris):
            return [{Relation("type", True): Million()}]

    [sample] = sample_triples(Hub([]), ["hub"], [{"other"}])
    assert len(set(sample)) == len(reads) == 5


def test_another_process_draws_the_same_sample():
    subject, context = expand("wd:Q30"), {expand(f"wd:Q{n}") for n in (76, 90, 95)}
    code = (
        "import kglink; from sampling.neighbours import sample_triples;"
        f"print(sample_triples(kglink.open_kg('demo').backend, [{subject!r}], [{context!r}]))"
    )
    here = sample_triples(kglink.open_kg("demo").backend, [subject], [context])
    env = os.environ | {"PYTHONHASHSEED": "1"}
    there = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert there.strip() == str(here)
    assert {triple.subject for triple in here[0][:2]} == {expand("wd:Q76"), expand("wd:Q95")}


def test_each_subject_needs_its_context():
    with pytest.raises(ValueError, match="zip"):
        sample_triples(Triples([]), ["a", "b"], [{"c"}])
