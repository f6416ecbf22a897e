import csv
import gzip
import io
import json
import os
import subprocess
import sys
from itertools import count, islice
from pathlib import Path

import pytest
import rdflib
from click.testing import CliRunner

import kglink
from kg_loaders.prefixes import expand
from kglink.cli import main
from kglink.cli.workers import link_in_processes
from kglink.exports import ITSRDF

CURIE, NAIROBI, ZURICH = (expand(f"wd:Q{n}") for n in (7186, 3870, 72))
LINK = ["link", "--kg", "demo", "--ranker", "prior"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def link(*arguments, stdin=None):
    result = CliRunner().invoke(main, [*LINK, *arguments], stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def refusal(*arguments, stdin=None):
    result = CliRunner().invoke(main, [*LINK, *arguments], stdin, catch_exceptions=False)
    assert result.exit_code != 0
    [line] = result.stderr.splitlines()
    return line


def iris(output):
    return [[k["iri"] for k in json.loads(line)["links"]] for line in output.splitlines()]


def test_a_pipe_gets_the_results_json():
    expected = kglink.link("Marie Curie", kg="demo", ranker="prior", top_k=1).to_dict()
    assert json.loads(link("Marie Curie", "--top-k", "1")) == expected
    assert expected["links"][0]["iri"] == CURIE


def test_a_terminal_gets_a_table_that_text_cannot_steer():
    reader, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "kglink", *LINK, "Marie Curie\x1b", "--whole", "--explain"]
    subprocess.run(command, stdout=terminal, check=True)
    shown = os.read(reader, 10_000).decode()
    os.close(reader), os.close(terminal)
    assert shown.splitlines()[1].split() == ["mention", "entity", "score", "iri", "description"]
    assert f"Marie Curie <{CURIE}>" in shown
    assert "\x1b" not in shown


def test_each_line_of_text_gets_one_line():
    output = link(stdin="Nairobi\r\n\r\n\u2028Zürich\n".encode("utf-8-sig"))
    assert iris(output) == [[NAIROBI], [], [ZURICH]]
    assert [json.loads(line)["id"] for line in output.splitlines()] == [1, 2, 3]


def test_records_bring_their_own_id_language_and_mentions():
    record = {"id": "a", "text": "Nairobi, Milan", "lang": "de", "mentions": [[9, 14]]}
    answer = json.loads(link(stdin=json.dumps(record)))
    assert (answer["id"], [k["label"] for k in answer["links"]]) == ("a", ["Mailand"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", "id,text\n007,Zürich\n".encode()),
        ("in.csv", "Trips;\r\n;\r\nID;Text\r\n007;Zürich\r\n;\r\n".encode("utf-8-sig")),
        ("in.tsv", "id\ttext\r\n007\tZürich\r\n".encode("utf-16")),
        ("in.txt", '\n{"id": "007", "text": "Zürich"}'.encode("utf-16")),
        ("in.csv.gz", gzip.compress("id,text\n007,Zürich\n".encode(), mtime=0)),
    ],
)
def test_files_read_as_people_save_them(name, content):
    Path(name).write_bytes(content)
    output = link("--input", name)
    assert (json.loads(output)["id"], iris(output)) == ("007", [[ZURICH]])


def test_csv_keeps_the_users_columns_and_runs_no_formula():
    Path("in.csv").write_text('place,label,=x\nNairobi or Kampala,NA,=1+1\n,-5.5," @a"\n')
    link("--input", "in.csv", "--column", "Place", "--output", "out.csv")
    header, *rows = csv.reader(io.StringIO(Path("out.csv").read_text()))
    assert header[:4] == ["place", "label", "'=x", "link_mention"]
    assert [row[1:4] for row in rows] == [
        ["NA", "'=1+1", "Nairobi"],
        ["NA", "'=1+1", "Kampala"],
        ["-5.5", "' @a", ""],
    ]


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("a;=1+1", "a;'=1+1"),
        ("a\n-2+cmd|x", "a\n'-2+cmd|x"),
        ("a\t@SUM(1)", "a\t'@SUM(1)"),
        ("to do:\n- pack; 1=1 ;-)", "to do:\n- pack; 1=1 ;-)"),
    ],
)
def test_csv_runs_no_formula_where_a_spreadsheet_splits_at_other_marks(cell, written):
    output = link("--format", "csv", stdin=json.dumps({"text": "", "note": cell}))
    assert next(csv.DictReader(io.StringIO(output)))["note"] == written


def test_names_that_look_like_other_values_are_texts():
    table = link("--column", "text", stdin="text\nNA\nnull\n007\n")
    records = link(stdin='[{"text": 1984}, {"text": null}]')
    texts = [json.loads(line)["text"] for line in (table + records).splitlines()]
    assert texts == ["NA", "null", "007", "1984", ""]


@pytest.mark.parametrize("format", ["table", "jsonl", "csv", "tsv", "nif"])
def test_an_iri_with_an_apostrophe_is_whole_in_every_format(format):
    iri = expand("dbr:Côte_d'Ivoire")
    Path("kg.csv").write_text(f"id,label\n{iri},Côte d'Ivoire\n", "utf-8")
    assert iri in link("Côte d'Ivoire", "--whole", "--kg", "kg.csv", "--format", format)


def test_csv_keeps_a_key_that_only_a_later_record_has():
    output = link("--format", "csv", stdin='{"text": ""}\n{"text": "", "tags": ["a"]}')
    assert [row["tags"] for row in csv.DictReader(io.StringIO(output))] == ["", '["a"]']


def test_whole_cells_are_mentions_and_others_are_context(monkeypatch):
    records, link_many = [], kglink.Linker.link_many

    def spy(self, texts, **options):
        records.extend(texts)
        return link_many(self, records, **options)

    monkeypatch.setattr(kglink.Linker, "link_many", spy)
    table = "city,country\nnairobi ,Kenya\n,Kenya\n"
    output = link("--column", "city", "--context", "country", "--whole", stdin=table)
    assert iris(output) == [[NAIROBI], []]
    assert (records[0]["mentions"], records[0]["context"]) == ([(0, 7)], {"country": "Kenya"})


def test_nif_of_many_texts_is_one_graph():
    graph = rdflib.Graph().parse(data=link("--format", "nif", stdin="Nairobi\nZürich\nNairobi"))
    linked = graph.objects(None, rdflib.URIRef(ITSRDF + "taIdentRef"))
    assert sorted(map(str, linked)) == [NAIROBI, NAIROBI, ZURICH]


def test_filters_and_the_threshold_reach_the_linker():
    assert iris(link("Georgia", "--whole", "--types", "wd:Q35657")) == [[expand("wd:Q1428")]]
    where = ["--where", "?entity wdt:P131 wd:Q771"]
    assert iris(link("Cambridge", "--whole", *where)) == [[expand("wd:Q49111")]]
    assert iris(link("Cambridge", "--threshold", "1")) == [[]]


def test_workers_give_the_same_output():
    texts = "Nairobi\nParis or Oslo\n\n" * 500
    assert link("--workers", "2", stdin=texts) == link(stdin=texts)


def test_workers_read_only_a_few_batches_ahead():
    numbers = count()
    results = link_in_processes(kglink.Linker("demo", "prior"), map(str, numbers), 2)
    assert [result.text for result in islice(results, 2)] == ["0", "1"]
    results.close()
    assert next(numbers) < 2000


def test_a_failure_leaves_the_earlier_output():
    Path("out.jsonl").write_text("earlier")
    lines = '{"text": "Oslo"}\n' * 300 + '{"text": "Oslo", "mentions": [[0, 9]]}\n'
    assert "stdin, line 301: The mention (0, 9)" in refusal("-o", "out.jsonl", stdin=lines)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [
        ("out.jsonl", "earlier")
    ]


def test_a_bad_row_is_found_before_any_is_linked(monkeypatch):
    monkeypatch.delattr(kglink.Linker, "link_many")
    Path("in.csv").write_text("id,text\n" + "1,Oslo\n" * 1000 + "2,Paris, Texas\n")
    assert "in.csv, line 1002" in refusal("-i", "in.csv", "-o", "out.csv")


def test_what_the_shell_appends_to_is_kept_and_is_never_the_input():
    Path("all.jsonl").write_text('{"text": "Oslo"}\n')
    command = [sys.executable, "-m", "kglink", *LINK]
    with Path("all.jsonl").open("a") as appended:
        subprocess.run([*command, "Nairobi", "-o", "/dev/stdout"], stdout=appended, check=True)
        assert subprocess.run([*command, "-i", "all.jsonl"], stdout=appended).returncode == 1
    lines = Path("all.jsonl").read_text().splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["Oslo", "Nairobi"]


@pytest.mark.parametrize(("option", "is_shown"), [("--progress", True), ("--quiet", False)])
def test_quiet_hides_the_bars_of_libraries_too(option, is_shown):
    script = """
import sys, kglink.cli
kglink.cli.main(sys.argv[1:], standalone_mode=False)
from tqdm.auto import tqdm
list(tqdm(range(3), "Loading weights"))"""
    command = [sys.executable, "-c", script, *LINK, "Oslo", option]
    shown = subprocess.run(command, capture_output=True, check=True).stderr
    assert bool(shown) == is_shown


def test_info_takes_any_name_of_a_store():
    described = CliRunner().invoke(main, ["info", "--kg", "demo", "--json"]).stdout
    assert json.loads(described)["entities"] == len(kglink.open_kg("demo").backend)


def test_output_keeps_a_files_permissions_and_links():
    Path("private.jsonl").touch(0o600)
    Path("out.jsonl").symlink_to("private.jsonl")
    link("Nairobi", "--output", "out.jsonl")
    assert iris(Path("private.jsonl").read_text()) == [[NAIROBI]]
    assert Path("private.jsonl").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--input in.csv", "no column 'text'. Name one of these"),
        ("--input in.csv --column city --output in.csv", "also the input"),
        ("--input nowhere.txt", "Cannot read nowhere.txt"),
        ("Oslo --output nowhere/out.csv", "Cannot write"),
        ("Oslo --output out.xlsx", "--format"),
        ("Oslo --input in.csv", "either"),
        ("Oslo --threshold 2", "--help"),
        ("Oslo --kg nowhere", "The stores are"),
        ("in.csv", "write --input in.csv"),
        ("Oslo --lang German", "such as de"),
        ("Oslo --lang en,de", "one language"),
        ("--input names.json", "has no rows"),
        ("Marie Curie", "(Curie). See"),
    ],
)
def test_an_error_is_one_line(arguments, message):
    Path("in.csv").write_text("city,country\nOslo,Norway\n")
    Path("names.json").write_text('["Oslo", "Paris"]')
    assert message in refusal(*arguments.split())


def test_a_reader_that_leaves_early_causes_no_traceback():
    Path("in.txt").write_text("Nairobi\n" * 2000)
    command = [sys.executable, "-m", "kglink", *LINK, "--input", "in.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert NAIROBI.encode() in process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(["--help"], {"numpy"}), ([*LINK, "Oslo"], set())]
)
def test_heavy_libraries_are_not_imported(arguments, unwanted):
    kglink.open_kg("demo")
    command = [sys.executable, "-X", "importtime", "-m", "kglink", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"torch", "transformers", "duckdb", "rdflib", "networkx", *unwanted}


PAGE = """<html><head><title>Trip</title><style>p {color: red}</style></head><body>
<nav>Milan</nav><p>We flew to <b>Z&uuml;rich</b></p><p>Nairobi came next.</p></body></html>"""


def test_documents_are_read_from_files_and_folders():
    Path("in/deep").mkdir(parents=True)
    Path("in/deep/a.html").write_text(PAGE)
    Path("in/b.md").write_text("# Notes\n\nFrom *Zürich* to [Nairobi](http://x.example/Paris).")
    Path("in/.c.txt").write_text("Paris")
    Path("d.txt").write_text("We left Zürich.\r\nThen came Nairobi.", "utf-16", newline="")
    results = [
        json.loads(line)
        for line in link("--ranker", "default", "--documents", "in", "d.txt").splitlines()
    ]
    assert [result["id"] for result in results] == ["in/b.md", "in/deep/a.html", "d.txt"]
    for result in results:
        named = [result["text"][own["start"] : own["end"]] for own in result["links"]]
        assert named == ["Zürich", "Nairobi"]


def test_an_unreadable_document_is_reported_and_stops_no_other():
    Path("in").mkdir()
    Path("in/a.txt").write_bytes(b"Z\xfcrich")
    Path("in/b.txt").write_text("We met in Nairobi. Nairobi is large, and so is Zürich.")
    result = CliRunner().invoke(main, [*LINK, "--documents", "in", "--entities", "-o", "out.csv"])
    assert result.exit_code == 1 and "in/a.txt" in result.stderr
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [(row["file"], row["iri"], row["count"]) for row in rows] == [
        ("in/b.txt", NAIROBI, "2"),
        ("in/b.txt", ZURICH, "1"),
    ]


@pytest.mark.parametrize("format", ["jsonl", "table", "tsv"])
def test_entities_include_unknown_names_on_request(format):
    output = link("We met Zorba Quill in Nairobi.", "--entities", "--unlinked", "--format", format)
    assert "salience" in output and output.rindex("Zorba Quill") < output.index(NAIROBI)
