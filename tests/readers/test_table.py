import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg_loaders.errors import KglinkError
from kg_loaders.readers.table import find_column, read_rows, rows

TABLE = [["id", "text"], ["007", "NA"], ["null", 'Zürich; "a, b"\nc'], ["3", "=1+1"]]
EXPECTED = [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]


def saved(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue()


def parsed(content):
    return list(read_rows(io.BufferedReader(io.BytesIO(content)), "a", ["id", "text"]))


SAVED = {
    "clean": saved(TABLE, lineterminator="\n"),
    "bom": "\ufeff" + saved(TABLE),
    "semicolons": saved(TABLE, delimiter=";"),
    "sep line": "sep=;\r\n" + saved(TABLE, delimiter=";"),
    "unicode text": saved(TABLE, delimiter="\t").encode("utf-16"),
    "old mac": saved(TABLE, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title": "Texts, all of them; 2024\n\n" + saved(TABLE),
    "padded title": saved([["Text", ""], ["", ""], *TABLE], delimiter=";"),
    "remarks": "# Exported: today\n# Source: a, b\n" + saved(TABLE),
    "blank rows": saved([[], *TABLE[:2], [" "], ["", ""], *TABLE[2:], ["", ""]]),
    "trailing separator": saved([[*row, ""] for row in TABLE]),
    "gzip": gzip.compress(saved(TABLE).encode()),
    "jsonl": "\ufeff\r\n" + "\r\n\r\n".join(map(json.dumps, EXPECTED)),
    "json list": json.dumps(EXPECTED, indent=2),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_rows(write, way):
    assert [row for _, row in rows(write("a", SAVED[way]), ["id", "text"])] == EXPECTED


def test_rows_know_their_first_line(write):
    assert [line for line, _ in rows(write("a.csv", SAVED["title"]), ["text"])] == [4, 5, 7]


def test_one_column_keeps_its_commas(write):
    path = write("a.csv", 'Text\nParis, Texas\n"a; b"\nRome, Italy\nOslo, Norway\n')
    texts = [row["Text"] for _, row in rows(path, ["text"])]
    assert texts == ["Paris, Texas", "a; b", "Rome, Italy", "Oslo, Norway"]


def test_no_column_is_lost(write):
    ((_, row),) = rows(write("a.csv", ",Text,note,note,last\n0,a,b,c\n"), ["text"])
    assert row == {"column 1": "0", "Text": "a", "note": "b", "note (2)": "c", "last": ""}
    assert (find_column(row, "query", "TEXT"), find_column(row, "query")) == ("Text", None)


def test_a_stray_quote_costs_at_most_its_line():
    found = parsed(b'id\ttext\n1\t"Weird Al" Yankovic\n2\t"open\n3\tc\n4\t12" disc\n5\t"open')
    assert [(row.line, row.fault or row.cells["text"]) for row in found] == [
        (2, '"Weird Al" Yankovic'),
        (3, "a quote is not closed"),
        (4, "c"),
        (5, '12" disc'),
        (6, "a quote is not closed"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,a\n2,b,c\n", "line 3: 3 cells under 2 columns"),
        ("id,text\n1,Zürich\n".encode("cp1252"), "line 2 is not UTF-8.*CSV UTF-8"),
        ('{"id": 1}\n[2]\n', "line 2: not a JSON object"),
        ('{"id": 1}\n{"id": "a', "cut short in line 2"),
    ],
)
def test_a_fault_is_named(write, content, message):
    with pytest.raises(KglinkError, match=message):
        list(rows(write("a", content), ["id", "text"]))


def test_half_a_surrogate_pair_is_replaced(write):
    [(_, row)] = rows(write("a.jsonl", '{"text": "\\ud83d\\ude00 \\uD83D"}\n'))
    assert row == {"text": "😀 \ufffd"}


def test_a_stream_is_read_lazily_and_stays_open():
    stream = io.BufferedReader(io.BytesIO(b'{"text": "a"}\n' * 50_000))
    assert next(read_rows(stream, "a", ())) == (1, {"text": "a"}, "")
    assert stream.tell() < 100_000


CELL = st.text(st.sampled_from('ab é東 ,;|\t"\n\r\u2028'), max_size=6)


@given(st.lists(st.lists(CELL, min_size=1, max_size=1), max_size=6), st.sampled_from(",;\t"))
def test_any_text_survives(cells, separator):
    table = [[str(number), *cell] for number, cell in enumerate(cells)]
    found = parsed(saved([["id", "text"], *table], delimiter=separator).encode())
    assert [list(row.cells.values()) for row in found] == table


@given(st.lists(st.sampled_from([*'a,;\t"\n\r{}[]: ', "id", '{"id":', "\0"]), max_size=30))
def test_any_file_gives_rows_or_a_message(pieces):
    text = "".join(pieces)
    try:
        numbers = [row.line for row in parsed(text.encode())]
    except KglinkError as error:
        assert str(error).startswith("a")
    else:
        assert numbers == sorted(set(numbers))
