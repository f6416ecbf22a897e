import io
from datetime import date

import openpyxl
import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.readers.popularity import popularity
from kg_loaders.readers.table import rows

CSV = '''id,label,aliases,born,mass,active,barcode
007,NA,"a, b
""c""",1953-04-13,0.3,TRUE,4006381333931
8,{x},,,,,
'''
CELLS = [
    ["Our spies"],
    [],
    CSV.partition("\n")[0].upper().split(","),
    [7, "NA", 'a, b\n"c"', date(1953, 4, 13), 0.1 + 0.2, True, 4006381333931.0],
    [],
    [8, "{x}"],
]


def workbook(*sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for cells in sheets:
        sheet = book.create_sheet()
        for row in cells:
            sheet.append(row)
    return book


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_a_workbook_gives_the_facts_of_its_csv(read, write):
    book = workbook(CELLS, [["Read me"], ["Made in May"]])
    book.worksheets[1]["A4"].number_format = "000"
    path = write("a.xlsx", saved(book))
    assert read(path).facts == read(write("a.csv", CSV)).facts != []
    assert [line for line, _ in rows(path, ["id", "label"])] == [4, 6]


def test_popularity_may_be_a_workbook(write):
    path = write("a.xlsx", saved(workbook([["Entity", "QRank"], ["ex:a", 1500]])))
    assert list(popularity(path)) == [("ex:a", 1500)]


def test_a_second_table_must_be_hidden(read, write):
    book = workbook(CELLS, [["id", "label"], [9, "Other"]])
    with pytest.raises(KglinkError, match="several sheets: Sheet1, Sheet2"):
        read(write("a.xlsx", saved(book)))
    book.worksheets[1].sheet_state = "hidden"
    assert [fact[3] for fact in read(write("a.xlsx", saved(book))).facts] == ["Other"]


def test_a_cut_workbook_is_refused(read, write):
    with pytest.raises(KglinkError, match="no workbook"):
        read(write("a.xlsx", saved(workbook(CELLS))[:-100]))
