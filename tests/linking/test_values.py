import pytest

import kglink
from kglink.features.values import agree

TOWNS = """
:a rdfs:label "Quillby" ; :population 21500 ; :ean 4006381333931 ; :code "20417" .
:b rdfs:label "Zorbton" ; :population 21000 .
"""


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("07.11.1867", "1867-11-07", True),
        ("11/7/1867 0:00", "1867-11-07", True),
        ("November 7, 1867", "1867-11-07T00:00:00Z", True),
        ("7.11.1867", "1867", True),
        ("8.11.1867", "1867-11-07", False),
        ("7.11.1868", "1867-11-07", False),
        ("Model 1500", "1500", False),
        ("12345678901234567", "12345678901234568", False),
    ],
)
def test_dates_agree_as_spreadsheets_write_them_and_numbers_to_the_last_digit(
    text, value, expected
):
    assert agree(text, value) is expected


def test_a_code_finds_an_entity_under_another_name_and_a_quantity_does_not(graph):
    linker = kglink.Linker(graph(TOWNS), "prior")

    def label(name, predicate, value):
        context = {f"http://example.org/{predicate}": value}
        return linker.link(name, mentions=[(0, len(name))], context=context)[0].label

    assert label("Quillby", "population", 21000) == "Quillby"
    assert (
        label("Elsewhere", "ean", 4006381333931) == label("Elsewhere", "code", 20417) == "Quillby"
    )
