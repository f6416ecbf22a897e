import pandas as pd
import pytest

import kglink
from kglink.integrations.pandas import link_column

WD = "http://www.wikidata.org/entity/"


@pytest.fixture(scope="module")
def linker():
    return kglink.Linker("demo", "fast")


def test_a_row_for_each_link_and_no_row_is_lost(linker):
    texts = ["Kenya borders Uganda.", None, "nothing here", "🎉 Lisbon"]
    frame = pd.DataFrame({"text": texts}, index=["a", "b", "b", "c"])
    before = frame.copy()
    linked = kglink.link_column(frame, "text", linker)
    assert list(linked.index) == ["a", "a", "b", "b", "c"]
    assert list(linked["label"].fillna("-")) == ["Kenya", "Uganda", "-", "-", "Lisbon"]
    assert all(row.text[row.start : row.end] == row.mention for row in linked.dropna().itertuples())
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("context", [None, "country", ["country"], {"country": "wdt:P17"}])
def test_other_columns_are_context(linker, context):
    countries = ["United States", "United Kingdom", "United States"]
    frame = pd.DataFrame({"city": " Cambridge ", "country": countries})
    linked = link_column(frame, "city", linker, context=context, whole=True, types="wd:Q515")
    assert list(linked["iri"]) == [WD + "Q49111", WD + "Q350", WD + "Q49111"]


def test_context_can_be_left_out(linker):
    frame = pd.DataFrame({"city": "Cambridge", "country": ["United States", "United Kingdom"]})
    assert link_column(frame, "city", linker, context=[], whole=True)["iri"].nunique() == 1


def test_dates_and_codes_read_as_they_were_written(tmp_path):
    table = tmp_path / "tools.csv"
    table.write_text("id,label,made,code\n1,Zorblat,1961-04-12,50001\n2,Zorblat,2004-02-04,50002\n")
    linker = kglink.Linker(kglink.load(tmp_path / "kg", table, progress=False), "fast")
    made = pd.to_datetime(["2004-02-04", "1961-04-12", None, None])
    frame = pd.DataFrame({"name": "Zorblat", "made": made, "code": [None, None, 50002, 50001]})
    linked = link_column(frame, "name", linker, whole=True)
    assert [iri[-1] for iri in linked["iri"]] == ["2", "1", "2", "1"]


def test_the_frame_s_own_columns_are_never_overwritten(linker):
    linked = link_column(pd.DataFrame({"label": ["in Oslo"], 0: [[1, None]]}), "label", linker)
    assert linked[["label", "link_label"]].to_numpy().tolist() == [["in Oslo", "Oslo"]]


def test_bytes_are_text_and_a_mapping_is_its_values(linker):
    frame = pd.DataFrame({"city": [b"Cambridge"], "more": [{"in": ["United States", pd.NA]}]})
    linked = link_column(frame, "city", linker, whole=True, types="wd:Q515")
    assert linked[["mention", "iri"]].to_numpy().tolist() == [["Cambridge", WD + "Q49111"]]


def test_an_empty_frame_and_a_missing_column(linker):
    frame = pd.DataFrame({"text": []})
    assert "iri" in link_column(frame, "text", linker)
    with pytest.raises(kglink.KglinkError, match="columns are: 'text'"):
        link_column(frame, "txt", linker)


def test_a_row_for_each_entity_on_request():
    frame = pd.DataFrame({"text": ["Kenya borders Uganda. We met Zorba Quill in Kenya.", ""]})
    rows = link_column(frame, "text", "demo", entities=True, unlinked=True)
    assert list(rows["label"].fillna("-")) == ["Kenya", "Uganda", "Zorba Quill", "-"]
    assert list(rows["count"].fillna(0)) == [2, 1, 1, 0]
