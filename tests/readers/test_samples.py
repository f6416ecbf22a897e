"""Dumps exactly as Wikidata and DBpedia publish them."""

import pytest

from kg_loaders.facts import Role
from kg_loaders.prefixes import expand


@pytest.fixture
def samples(shared):
    return shared / "data" / "samples"


def test_no_line_of_any_sample_is_skipped(samples, read):
    files = [path for path in samples.rglob("*") if path.is_file()]
    assert len(files) > 30
    for path in files:
        reading = read(path)
        assert not reading.skipped, path
        assert reading.records or "disambiguations" in path.name


def test_json_and_rdf_of_one_revision_agree(samples, read):
    def facts(name):
        reading = read(samples / "wikidata" / name)
        return {fact for fact in reading.facts if fact[0] == expand("wd:Q42")}

    def untagged(facts):  # RDF respells a few of Wikimedia's language codes
        return {fact[:4] if fact[1] <= Role.DESCRIPTION else fact for fact in facts}

    from_json, from_rdf = facts("entitydata_Q42_2025_mul.json"), facts("Q42_2025_mul.ttl")
    assert untagged(from_json) == untagged(from_rdf)
    assert (expand("wd:Q42"), Role.LABEL, "", "Douglas Adams", "mul") in from_json & from_rdf
    assert (expand("wd:Q42"), Role.SITELINKS, "", "129", "") in from_json


def test_only_items_and_properties_come_out_of_full_rdf(samples, read):
    reading = read(samples / "wikidata" / "Q42_2025_mul.ttl")
    assert all(fact[0].startswith((expand("wd:Q"), expand("wdt:P"))) for fact in reading.facts)
    assert ("instance of", "en") in reading.of(Role.LABEL, expand("wdt:P31"))
    assert expand("wdt:P31") in reading.subjects(Role.VOCABULARY)
    assert reading.values(Role.REDIRECT) == {expand("wd:Q42")}


@pytest.mark.parametrize(
    ("name", "count"), [("dump_100lines.json.gz", 100), ("dump_20151109_1000.json.bz2", 1000)]
)
def test_dumps_are_read_to_their_end(samples, read, name, count):
    reading = read(samples / "wikidata" / name)
    assert abs(reading.records - count) <= 2
    assert len({fact[0] for fact in reading.facts}) == reading.records


def test_truthy_dump_has_no_header_or_data_set(samples, read):
    reading = read(samples / "wikidata" / "truthy_head.nt")
    assert {fact[0] for fact in reading.facts} == {expand("wd:Q31")}
    assert {"11584008", "00560624"} <= reading.values(Role.VALUE)


def test_dbpedia_releases(samples, read):
    def release(name):
        return {
            fact for path in (samples / "dbpedia" / name).iterdir() for fact in read(path).facts
        }

    facts = release("2015-10")
    assert (expand("dbr:KLM"), Role.LABEL, "", "KLM", "en") in facts
    assert {Role.ABSTRACT, Role.TYPE, Role.EDGE, Role.VALUE, Role.SAME_AS, Role.ALIAS} <= {
        fact[1] for fact in facts if fact[0] == expand("dbr:KLM")
    }
    assert expand("wd:Q26") in {fact[3] for fact in release("2014") if fact[1] == Role.SAME_AS}
    assert {fact[1] for fact in release("3.4")} == {Role.TYPE, Role.ABSTRACT}
    assert {fact[1:4:2] for fact in release("lookup") if "Berlin,_Germany" in fact[0]} == {
        (Role.REDIRECT, expand("dbr:Berlin")),
        (Role.LABEL, "Berlin, Germany"),
    }
