import datetime
import gzip
import ipaddress
import os
import re
import shutil
import sys
from itertools import count
from pathlib import Path

import pandas as pd
import psutil
import pytest

import kglink
from kglink.rankers.folder import SHIPPED
from kglink.sources import DEMO

WD = "http://www.wikidata.org/entity/"
LINK = ["mention", "start", "end", "iri", "label", "description", "score"]
SENTENCES = [
    "Wo wurde Marie Curie geboren?",
    "Tbilisi is the capital of Georgia",
    "🎉 Oslo, then Bergen,\tthen Oslo again.",
    "我明年想去上海",
    "nothing here",
    "",
    None,
]
TEXTS = [(n, text and text + " " * n) for n, text in enumerate(SENTENCES * 12)]


@pytest.fixture(scope="module")
def on_spark(spark):
    from pyspark import cloudpickle

    import kglink.integrations.spark as integration

    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # executors cannot import tests
    return integration


@pytest.fixture
def texts(spark):
    return spark.createDataFrame(TEXTS, "id long, text string").coalesce(2)


@pytest.fixture
def store(tmp_path):
    return kglink.load(tmp_path / "store", DEMO, progress=False).path


def locally(kg, ranker, **options):
    results = kglink.Linker(kg, ranker).link_many((text or "" for _, text in TEXTS), **options)
    return [
        (*row, *(getattr(link, name, None) for name in LINK))
        for row, result in zip(TEXTS, results, strict=True)
        for link in result or [None]
    ]


def rows(frame):
    return [tuple(row) for row in frame.collect()]


def is_executor(process):
    return any(word.endswith("CoarseGrainedExecutorBackend") for word in process.cmdline())


def is_victim():
    from pyspark import TaskContext

    return (TaskContext.get().partitionId(), TaskContext.get().attemptNumber()) == (1, 0)


def kill_own_executor(note):
    executor = next(filter(is_executor, psutil.Process().parents()))
    note.write_text(str(executor.pid))
    executor.kill()
    os._exit(1)


def test_executors_need_only_what_is_shipped(on_spark, texts, store, tmp_path):
    ranker = shutil.copytree(SHIPPED / "default", tmp_path / "trained")
    expected = locally(store, ranker)
    linked = on_spark.link_column(texts, "text", store, ranker=ranker, context=[])
    shutil.rmtree(store)
    shutil.rmtree(ranker)
    assert linked.columns == ["id", "text", *LINK]
    assert rows(linked) == expected
    assert expected[0][5] == WD + "Q7186"


def test_the_cluster_is_two_executors_on_loopback(spark):
    processes = [p for p in psutil.Process().children(recursive=True) if p.name() == "java"]
    assert sum(map(is_executor, processes)) == 2
    sockets = [s for p in processes for s in p.net_connections() if s.status == "LISTEN"]
    hosts = {socket.laddr.ip.removeprefix("::ffff:") for socket in sockets}
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)


def test_linking_outlives_an_executor(on_spark, texts, store, tmp_path):
    def dying(batches):
        for number, batch in enumerate(batches):
            if number == 2 and is_victim():
                kill_own_executor(tmp_path / "killed")
            yield batch

    options = {"ranker": "fast", "threshold": 0.3}
    linked = on_spark.link_column(texts, "text", store, shared=True, context=[], **options)
    assert rows(linked.mapInArrow(dying, linked.schema)) == locally(store, **options)
    assert not psutil.pid_exists(int((tmp_path / "killed").read_text()))


def test_cells_and_their_context_link_as_in_pandas(spark, on_spark):
    names = ["Label", "a.country", "seen", "more"]
    day = datetime.date(2004, 2, 4)
    cells = [
        (" Cambridge ", "United States", day, {"codes": [2**60 + 1, None]}),
        ("Cambridge", "United Kingdom", None, None),
        ("Qqxz", None, None, {"codes": []}),
    ]
    kinds = "a string, b string, c date, d struct<codes: array<long>>"
    frame = spark.createDataFrame(cells, kinds).toDF(*names)
    options = {"whole": True, "types": "wd:Q515"}
    linked = on_spark.link_column(frame, "Label", "demo", ranker="fast", **options)
    assert linked.columns == [*names, *(f"link_{name}" for name in LINK)]  # Spark ignores case
    found = linked.collect()
    assert [row.link_iri for row in found] == [WD + "Q49111", WD + "Q350", None]
    assert [tuple(row.asDict(recursive=True).values())[:4] for row in found] == cells
    here = kglink.link_column(
        pd.DataFrame(cells, columns=names), "Label", kglink.Linker("demo", "fast"), **options
    )
    assert [row.link_score for row in found] == list(here["score"])


def test_entities_come_as_in_pandas(spark, on_spark):
    frame = pd.DataFrame({"text": ["Kenya borders Uganda. We met Zorba Quill in Kenya."]})
    options = {"entities": True, "unlinked": True}
    found = on_spark.link_column(
        spark.createDataFrame(frame), "text", "demo", ranker="fast", **options
    )
    expected = kglink.link_column(frame, "text", kglink.Linker("demo", "fast"), **options)
    assert [(row.label, row.salience) for row in found.collect()] == [
        *zip(expected["label"], expected["salience"], strict=True)
    ]


def test_a_store_is_shipped_once_until_it_changes(spark, on_spark, store, tmp_path):
    def iris():
        frame = spark.createDataFrame([("Zorblat Labs",)], "name string")
        linked = on_spark.link_column(frame, "name", store, ranker="fast", whole=True)
        return [row.iri for row in linked.collect()], len(spark.sparkContext.listArchives)

    before, archives = iris()
    assert iris() == (before, archives) == ([None], archives)
    (tmp_path / "more.csv").write_text("id,label\nurn:x:1,Zorblat Labs\n")
    kglink.add(store, tmp_path / "more.csv", progress=False)
    assert iris() == (["urn:x:1"], archives + 1)


def test_a_shared_store_must_be_the_driver_s(on_spark, texts, store):
    linked = on_spark.link_column(texts, "text", store, ranker="fast", shared=True)
    kglink.remove(store, "wd:Q7186", progress=False)
    with pytest.raises(Exception, match="is not the one that the driver opened"):
        linked.collect()


def test_mistakes_show_before_any_task_runs(on_spark, texts):
    def link(column="text", kg="demo", **options):
        on_spark.link_column(texts, column, kg, ranker="fast", **options)

    with pytest.raises(kglink.KglinkError, match="columns are: 'id', 'text'"):
        link("txt")
    with pytest.raises(kglink.KglinkError, match="threshold must be"):
        link(threshold=2)
    with pytest.raises(kglink.KglinkError, match="kglink pull"):
        link(kg="http://127.0.0.1:9/sparql")
    with pytest.raises(kglink.KglinkError, match=r"integrations\.spark\.link_column"):
        kglink.link_column(texts, "text", "demo")


@pytest.fixture
def dump(tmp_path):
    """Three files, each with a bad line, of which the second is three blocks long."""
    label, filler = "<http://www.w3.org/2000/01/rdf-schema#label>", "#" * 3000
    files = [tmp_path / f"part-{part}.nt.gz" for part in range(3)]
    for file, numbers in zip(files, (range(50), range(40, 3000), range(2990, 3010)), strict=True):
        lines = (
            f'<urn:x:{n}> {label} "Thing {n} of {file.name}" .\n'
            f"<urn:x:{n}> <urn:x:next> <urn:x:{n * 7 % 3000}> . {filler}\n"
            for n in numbers
        )
        file.write_bytes(gzip.compress(("".join(lines) + "no triple\n").encode(), 1))
    return files


def contents(store):
    files = {file.name: file.read_bytes() for file in store.path.glob("layer-*/*")}
    return files, store.info()["history"][0]["sources"]


def test_loading_outlives_an_executor(on_spark, dump, tmp_path):
    def mapper(extract, files):
        def dying(file):
            shards = count()

            def before_second_shard(event, arguments):
                if event == "os.rename" and "shards" in str(arguments[0]) and next(shards):
                    kill_own_executor(tmp_path / "killed")

            if is_victim():
                sys.addaudithook(before_second_shard)
            return extract(file)

        return on_spark.on_executors(dying, files)

    there = kglink.load(tmp_path / "there", dump, mapper=mapper, progress=False)
    here = kglink.load(tmp_path / "here", dump, progress=False)
    assert contents(there) == contents(here)
    assert len(there) == 3010
    assert not psutil.pid_exists(int((tmp_path / "killed").read_text()))


def test_a_truncated_file_fails_plainly_and_leaves_the_store(on_spark, dump, store):
    dump[2].write_bytes(dump[2].read_bytes()[:-20])
    with pytest.raises(kglink.KglinkError, match=r"part-2\.nt\.gz is cut short"):
        kglink.load(store, dump[::2], mapper=on_spark.on_executors, progress=False)
    assert kglink.link("Marie Curie", store, "fast")[0].iri == WD + "Q7186"


def test_the_manual_s_examples_run(spark, dump, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "spark.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    exec(code.replace("/mnt/graphs", str(tmp_path)).replace(".json.gz", ".nt.gz"), {})
    assert WD + "Q7186" in capsys.readouterr().out
    assert len(kglink.open_kg(tmp_path / "wikidata").backend) == 3010
