import bz2
import gzip
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.prefixes import expand
from kg_loaders.readers import blocks, lines
from kg_loaders.readers.options import ReadOptions


def item(id, label="a name", **rest):
    labels = {"en": {"language": "en", "value": label}}
    return {"type": "item", "id": id, "labels": labels, "aliases": []} | rest


def claim(number, rank="normal"):
    value = {"type": "wikibase-entityid", "value": {"entity-type": "item", "numeric-id": number}}
    return {"rank": rank, "mainsnak": {"snaktype": "value", "datavalue": value}}


def dump(*entities):
    return ("[\n" + ",\n".join(map(json.dumps, entities)) + "\n]\n").encode()


MANY = dump(*(item(f"Q{number}", f"name {number}") for number in range(1, 201)))


def test_only_truthy_statements_count(read, write):
    unknown = {"rank": "preferred", "mainsnak": {"snaktype": "somevalue"}}
    claims = {
        "P31": [claim(5), claim(6, "deprecated")],
        "P279": [claim(7)],
        "P6": [claim(8), claim(9, "preferred")],
        "P19": [claim(10), unknown],
    }
    reading = read(write("a.json", dump(item("Q1", claims=claims))))
    assert {fact[1:4] for fact in reading.facts if fact[2]} == {
        (Role.TYPE, expand("wdt:P31"), expand("wd:Q5")),
        (Role.SUPERCLASS, expand("wdt:P279"), expand("wd:Q7")),
        (Role.EDGE, expand("wdt:P6"), expand("wd:Q9")),
    }


def test_all_sitelinks_count_but_only_wikipedias_give_titles(read, write):
    sites = ("dewiki", "zh_yuewiki", "simplewiki", "commonswiki", "enwikiquote")
    reading = read(write("a.json", dump(item("Q1", sitelinks={s: {"title": s} for s in sites}))))
    assert reading.values(Role.SITELINKS) == {"5"}
    assert reading.of(Role.TITLE) == {("dewiki", "de"), ("zh_yuewiki", "yue"), ("simplewiki", "en")}


def test_pages_properties_and_lexemes_are_no_entities(read, write):
    page = item("Q1", claims={"P31": [claim(4167410)]})
    reading = read(write("a.json", dump(page, item("P6", "mayor"), {"id": "L1", "lemmas": {}})))
    assert {fact[:2] for fact in reading.facts} == {
        (expand("wd:Q1"), Role.EXCLUDED),
        (expand("wdt:P6"), Role.VOCABULARY),
        (expand("wdt:P6"), Role.LABEL),
    }


@pytest.mark.parametrize(
    ("time", "precision", "calendar", "expected"),
    [
        ("+1952-03-11", 11, "Q1985727", "1952-03-11"),
        ("+00000001952-00-00", 9, "Q1985727", "1952-01-01"),
        ("+1582-10-05", 11, "Q1985786", "1582-10-15"),
        ("+1700-02-29", 11, "Q1985786", "1700-03-11"),
        ("-0044-00-00", 9, "Q1985727", "-0043-01-01"),
    ],
)
def test_dates_are_gregorian(read, write, time, precision, calendar, expected):
    value = {"time": f"{time}T00:00:00Z", "precision": precision}
    value["calendarmodel"] = expand(f"wd:{calendar}")
    claims = {"P569": [{"mainsnak": {"datavalue": {"type": "time", "value": value}}}]}
    reading = read(write("a.json", dump(item("Q1", claims=claims))))
    assert reading.of(Role.VALUE) == {(f"{expected}T00:00:00Z", expand("xsd:dateTime"))}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"entities": {"Q1": item("Q1")}}),
        json.dumps(item("Q1"), indent=2),
        json.dumps([item("Q1")]),
        json.dumps([item("Q1")], indent=1),
        "\ufeff" + json.dumps(item("Q1")) + "\r\n\r\n",
    ],
)
def test_every_layout(read, write, text):
    assert read(write("a.json", text)).facts == [(expand("wd:Q1"), Role.LABEL, "", "a name", "en")]


@pytest.mark.parametrize(("end", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_every_member_is_read_and_a_lost_end_is_noticed(read, write, end, module):
    packed = module.compress(MANY[:1000]) + module.compress(MANY[1000:])
    assert len(read(write(f"a.json.{end}", packed)).facts) == 200
    assert len(read(write("no-extension", packed)).facts) == 200
    with pytest.raises(KglinkError, match="cut short"):
        read(write(f"b.json.{end}", packed[:-20]))
    with pytest.raises(KglinkError, match=r"damaged|cut short"):
        read(write(f"c.json.{end}", packed[:40] + bytes(40) + packed[80:]))


@pytest.mark.parametrize("length", [len(MANY) - 2, len(MANY) - 30, MANY.index(b"[]", 500) + 2])
def test_a_cut_dump_fails(read, write, length):
    with pytest.raises(KglinkError, match="cut short"):
        read(write("a.json", MANY[:length]))


def test_bad_lines_are_placed_in_any_block(read, write, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1000)
    rows = MANY.split(b"\n")
    rows[1], rows[150] = rows[1][:40], b'{"id": "Q150", "labels": {"en": 7}},'
    path = write("a.json", b"\n".join(rows))
    reading = read(path)
    assert (reading.records, len(reading.facts)) == (200, 198)
    assert [why.split(": ")[0] for why in reading.skipped] == [
        f"{path}, line {n}" for n in (2, 151)
    ]


def test_blocks_repeat_and_progress_adds_up_to_the_size(write, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1000)
    path, steps = write("a.json.gz", gzip.compress(MANY)), []
    first = list(blocks.split(path, ReadOptions(), steps.append))
    assert sum(steps) == blocks.size(path)
    assert len(first) > 10
    assert first == list(blocks.split(path, ReadOptions(), steps.append))


def test_an_endless_line_is_refused(read, write, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    monkeypatch.setattr(lines, "MAX_LINE", 1000)
    with pytest.raises(KglinkError, match="line 3 is over"):
        read(write("a.json", dump(item("Q1"), item("Q2", "x" * 2000))))


KEYS = st.sampled_from(["en", "P1", "value", "title", "mainsnak", "datavalue", "type", "rank"])
JUNK = st.recursive(
    st.none() | st.integers(0, 9) | st.sampled_from(["", "time", "string", "quantity"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(st.sampled_from(["id", "labels", "aliases", "claims", "sitelinks"]), JUNK))
def test_any_json_gives_text_or_a_report(entity):
    block = lines.Lines("wikidata", "a", 1, dump({"id": "Q1"} | entity, item("Q2")))
    facts = blocks.extract(block, ReadOptions()).facts
    assert facts[-1][0] == expand("wd:Q2")
    assert all(isinstance(part, str) for fact in facts for part in fact[2:])


def test_the_english_title_gives_the_dbpedia_iri(read, write):
    sitelinks = {"enwiki": {"title": 'AC/DC: "Live" à Paris?'}, "simplewiki": {"title": "Other"}}
    reading = read(write("a.json", dump(item("Q1", sitelinks=sitelinks))))
    assert reading.values(Role.SAME_AS) == {expand("dbr:AC/DC:_%22Live%22_à_Paris%3F")}
