"""The rate of linking through Spark beside that of `link_many`, on one core.

    python -m benchmarks.spark

It needs the store `wikidata`. Rates are by the CPU time of all processes, the JVM's included, on
texts that neither side has seen, after both have warmed up on others.
"""

import json
import os
import sys
import time
from functools import partial
from pathlib import Path

os.environ |= {
    "OMP_NUM_THREADS": "1",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
}

import pandas as pd
import psutil
from pyspark.sql import SparkSession

import kglink
from kglink.integrations.spark import link_column

TEXTS = Path(__file__).parents[2] / "shared" / "data" / "gold" / "wikidata" / "eamt.train.jsonl"
COUNTS = {"fast": 20_000, "default": 1_000}
SETTINGS = {"spark.master": "local[1]", "spark.ui.enabled": "false"}


def cpu_seconds():
    children = psutil.Process().children(recursive=True)
    return time.process_time() + sum(sum(child.cpu_times()[:4]) for child in children)


def locally(ranker, texts):
    results = kglink.Linker("wikidata", ranker).link_many(texts)
    return [link.iri for result in results for link in result]


def through_spark(spark, ranker, texts):
    frame = spark.createDataFrame(pd.DataFrame({"text": texts})).coalesce(1)
    linked = link_column(frame, "text", "wikidata", ranker=ranker)
    return linked.select("iri").toArrow()["iri"].drop_null().to_pylist()


def measure(link, warm_up, texts):
    link(warm_up)
    start = cpu_seconds()
    iris = link(texts)
    return len(texts) / (cpu_seconds() - start), iris


if __name__ == "__main__":
    lines = TEXTS.read_text("utf-8").splitlines()
    texts = list(dict.fromkeys(json.loads(line)["text"] for line in lines))
    with SparkSession.builder.config(map=SETTINGS).getOrCreate() as spark:
        for ranker, count in COUNTS.items():
            parts = texts[-count // 10 :], texts[:count]
            local, expected = measure(partial(locally, ranker), *parts)
            rate, iris = measure(partial(through_spark, spark, ranker), *parts)
            print(
                f"{ranker}: link_many {local:,.0f} texts/s, Spark {rate:,.0f} ({rate / local:.0%}),"
                f" the same {len(iris):,} links: {iris == expected}"
            )
