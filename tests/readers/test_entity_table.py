import bz2
import json

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.prefixes import expand
from kg_loaders.readers.popularity import popularity

EX = "http://example.org/"
CSV = """id,label,aliases,description,type,same_as,popularity,birth_place,code,born,label_de
007,NA,"null|Bond, James",a spy,Secret Agent,Q2009573,12,wd:Q90;wd:Q64,007,1953-04-13,Spion
"""


def test_what_a_row_says(read, write):
    reading, iri = read(write("a.csv", CSV), base=EX), EX + "007"
    assert reading.of(Role.LABEL, iri) == {("NA", ""), ("Spion", "de")}
    assert reading.values(Role.ALIAS) == {"null", "Bond, James"}
    assert reading.values(Role.DESCRIPTION) == {"a spy"}
    assert reading.values(Role.TYPE) == {EX + "type/secret_agent"}
    assert reading.values(Role.LABEL, EX + "type/secret_agent") == {"Secret Agent"}
    assert reading.values(Role.SAME_AS) == {expand("wd:Q2009573")}
    assert reading.values(Role.SITELINKS) == {"12"}
    assert reading.values(Role.EDGE) == {expand("wd:Q90"), expand("wd:Q64")}
    assert reading.of(Role.VALUE) == {("007", ""), ("1953-04-13", expand("xsd:date"))}
    assert reading.values(Role.LABEL, EX + "property/birth_place") == {"birth place"}
    assert reading.subjects(Role.LABEL) - reading.subjects(Role.VOCABULARY) == {iri}


def test_a_title_and_another_header_change_nothing(read, write):
    header, row = CSV.splitlines()
    respelt = f"\ufeffOur spies,,\r\n,,\r\n{header.upper().replace('_', ' ')}\r\n\r\n{row}\r\n"
    assert set(read(write("b.csv", respelt)).facts) == set(read(write("a.csv", CSV)).facts)


def test_json_rows_hold_lists_and_languages(read, write):
    row = {"id": 7, "labels": {"en": "Rome", "IT": "Roma"}, "aliases": ["a|b"], "wdt:P31": "wd:Q5"}
    reading = read(write("a.jsonl", json.dumps(row | {"area": float("nan")})))
    assert {fact[0] for fact in reading.facts} == {"urn:kglink:7"}
    assert reading.of(Role.LABEL) == {("Rome", "en"), ("Roma", "it")}
    assert (reading.values(Role.ALIAS), reading.values(Role.VALUE)) == ({"a|b"}, set())
    assert reading.values(Role.TYPE) == {expand("wd:Q5")}


@pytest.mark.parametrize(
    ("cell", "base", "iri"),
    [
        ("Q42", None, expand("wd:Q42")),
        ("Q42", EX, EX + "Q42"),
        ("wd:Q42", EX, expand("wd:Q42")),
        ("https://www.wikidata.org/wiki/Q42", None, expand("wd:Q42")),
        (f"<{EX}a>", None, EX + "a"),
        ("GO:1", None, "GO:1"),
        ("GO:1", EX, EX + "GO:1"),
        ("é 5%#", EX, EX + "é%205%25%23"),
    ],
)
def test_ids(read, write, cell, base, iri):
    assert read(write("a.csv", f"id,label\n{cell},A\n"), base=base).facts[0][0] == iri


def test_columns_are_mapped(read, write):
    path = write("a.csv", "Stock\nNr;Artikel;Name\n1;Amboss;Meier\n")
    reading = read(path, columns={"id": "nr", "label@de": "ARTIKEL", "label": "artikel"}, base=EX)
    assert ("Amboss", "de") in reading.of(Role.LABEL, EX + "1")
    assert reading.values(Role.VALUE) == {"Meier"}
    with pytest.raises(KglinkError, match="no column 'Nummer', only Nr, Artikel, Name"):
        read(path, columns={"id": "Nummer"})
    with pytest.raises(KglinkError, match="no field 'lable'"):
        read(path, columns={"lable": "Artikel"})


def test_usual_headers_need_no_mapping(read, write):
    reading = read(
        write("a.csv", "product_id,Product Name,Alias 1,Alias 2\n1,Anvil,a,b\n"), base=EX
    )
    assert reading.values(Role.LABEL, EX + "1") == {"Anvil"}
    assert reading.values(Role.ALIAS) == {"a", "b"}


def test_labels_stand_in_for_ids_until_two_clash(read, write):
    text = "name,description\nParis,in France\n"
    assert read(write("a.csv", text)).subjects(Role.LABEL) == {"urn:kglink:Paris"}
    with pytest.raises(KglinkError, match="two rows named 'Paris'"):
        read(write("a.csv", text + "Paris,in Texas\n"))


def test_bad_rows_are_reported_and_a_bad_count_keeps_its_entity(read, write):
    text = 'id,label,popularity\n1,A,NA\n,B,1\n3,C,1,2\n4,D,"1,500"\n5,E,1 500\n4.00638E+12,F,\n'
    reading = read(write("a.csv", text))
    assert (reading.values(Role.LABEL), reading.values(Role.SITELINKS)) == (set("ADE"), {"1500"})
    assert [why.split(", line ")[1][0] for why in reading.skipped] == ["3", "4", "5", "7"]


@pytest.mark.parametrize(
    "content",
    [
        f'Entity,QRank\nQ1,5\n"{EX}a,b",0.5\n',
        f'Q1,5\n"{EX}a,b",0.5\n',
        f"\ufeffViews in May\r\n\r\nCOUNT;ID\r\n5;Q1\r\n0,5;{EX}a,b\r\n;\r\n",
        bz2.compress(f"page\thits\nwd:Q1\t5\n<{EX}a,b>\t.5".encode()),
    ],
    ids=["qrank", "no header", "excel", "compressed"],
)
def test_popularity(write, content):
    assert list(popularity(write("a", content))) == [(expand("wd:Q1"), 5), (EX + "a,b", 0.5)]


@pytest.mark.parametrize("line", ["Q2,many", "Q2,-1", "Q2,nan", "Q2", "Q2,1,500", ",1"])
def test_a_bad_count_is_placed(write, line):
    with pytest.raises(KglinkError, match="line 3"):
        list(popularity(write("a.csv", f"Entity,QRank\nQ1,5\n{line}\n")))


def test_points_that_may_mark_thousands_are_refused(read, write):
    text = "id;label;views\n1;A;12\n2;B;1.500\n3;C;1.200.000\n"
    for reader in (read, lambda path: list(popularity(path))):
        with pytest.raises(KglinkError, match=r"line 3: the point in '1\.500'"):
            reader(write("a.csv", text))
        reader(write("a.csv", text.replace("1.200.000", "0.125")))


def test_a_remark_above_json_lines_is_only_a_bad_line(read, write):
    reading = read(write("a.jsonl", '// exported\n{"id": 1, "label": "A"}\n'))
    assert (reading.values(Role.LABEL), len(reading.skipped)) == ({"A"}, 1)
