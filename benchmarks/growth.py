"""Time and memory at a usual size and at ten times that. Each run has a process of its own.

    python -m benchmarks.growth [CASE...]

It prints a table, and exits with 1 if time grows over 15-fold, or a stream's memory by a quarter.
"""

import json
import os
import random
import resource
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import loky
import numpy as np

import kglink
from kglink.cli import main as kglink_command
from kglink.rankers.logic.rule import Rule

NAMES = ("Paris", "Marie Curie", "Georgia", "Washington", "Mercury", "Nairobi", "上海", "Zürich")

Work = Callable[[], object]


def sentences(count: int) -> list[str]:
    """All differ, so that no cache answers for them."""
    rng = random.Random(count)
    return [
        f"was {rng.choice(NAMES)} near {rng.choice(NAMES)} on flight {rng.getrandbits(40):x}?"
        for _ in range(count)
    ]


def prose(length: int) -> str:
    return " ".join(sentences(length // 30 + 1))[:length]


def linking(text: str, ranker: str = "fast", **options: object) -> Work:
    return partial(kglink.Linker("demo", ranker).link, text, **options)


def command(*arguments: str) -> Work:
    options = ["--kg", "demo", "--ranker", "fast", "--quiet"]
    return partial(kglink_command, [*arguments, *options], standalone_mode=False)


def stream(lines: int, output: str, *more: str) -> Work:
    with Path("in.txt").open("w", encoding="utf-8") as file:
        for first in range(0, lines, 1000):
            file.writelines(f"{first} {text}\n" for text in sentences(min(1000, lines - first)))
    return command("link", "-i", "in.txt", "-o", output, *more)


def line(length: int) -> Work:
    Path("in.csv").write_text(f"text,note\nOslo,{'word ' * (length // 5)}\n")
    return command("link", "-i", "in.csv", "-o", "out.csv")


def gold(count: int) -> Work:
    rows = ({"text": text, "links": [{"iri": "wd:Q90"}]} for text in sentences(count))
    Path("gold.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return partial(kglink.evaluate, "gold.jsonl", "demo", "fast", progress=False)


def rule(nodes: int) -> Work:
    """Reads a rule, and applies it to 10,000 candidates."""
    group = f"AND({', '.join(f'f{n}' for n in range(9))})"
    rows = [f"OR({', '.join([group] * 15)})"] * max(nodes // 151, 1)
    features = {f"f{n}": np.linspace(0, 1, 10_000) for n in range(9)}
    return lambda: Rule.parse(f"score = OR({', '.join(rows)})")(features)


def request(size: int) -> Work:
    from starlette.testclient import TestClient

    from kglink.server.app import create_app

    client = TestClient(create_app(kglink.Linker("demo", "fast")), "http://localhost")
    texts = [prose(900 + n % 50) for n in range(size // 1000 + 1)][:1000]
    return lambda: client.post("/link", json=texts).raise_for_status()


CASES: dict[str, tuple[int, Callable[[int], Work]]] = {
    "text": (50_000, lambda n: linking(prose(n))),
    "text, default ranker": (5_000, lambda n: linking(prose(n), "default")),
    "text without spaces": (100_000, lambda n: linking("a" * n)),
    "given mentions": (
        1_000,
        lambda n: linking("Paris " * n, mentions=[(6 * i, 6 * i + 5) for i in range(n)]),
    ),
    "given mentions, `default`": (
        1_000,
        lambda n: linking("Paris " * n, "default", mentions=[(6 * i, 6 * i + 5) for i in range(n)]),
    ),
    "text with 5,000 of context": (10_000, lambda n: linking(prose(n), context=prose(5_000))),
    "context": (90_000, lambda n: linking(prose(100), context=prose(n))),
    "values as context": (1_000, lambda n: linking(prose(100), context={"a": sentences(n)})),
    "line": (1_000_000, line),
    "rule": (160, rule),
    "request": (100_000, request),
    "gold": (1_000, gold),
    "stream to JSONL": (10_000, lambda n: stream(n, "out.jsonl")),
    "stream to CSV, 2 workers": (10_000, lambda n: stream(n, "out.csv", "--workers", "2")),
}


def measure(case: str, size: int) -> tuple[float, float]:
    """Seconds of CPU after a warm-up, children included, and the largest process's peak in MB."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        CASES[case][1](20)()
        work, start = CASES[case][1](size), sum(os.times()[:4])
        work()
        seconds = sum(os.times()[:4]) - start
    peaks = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return seconds, max(usage.ru_maxrss for usage in peaks) / 1024


def isolated(case: str, size: int) -> tuple[float, float]:
    with loky.ProcessPoolExecutor(1) as pool:
        return pool.submit(measure, case, size).result()


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
def main(cases: tuple[str, ...]) -> None:
    isolated("text, default ranker", 20)  # builds the store, and prepares the encoder
    print("| input | size | CPU, s | at ten times | peak, MB | at ten times |\n" + "|---" * 6 + "|")
    failed = False
    for case in cases or CASES:
        size = CASES[case][0]
        (time, memory), (time10, memory10) = isolated(case, size), isolated(case, 10 * size)
        print(f"| {case} | {size:,} | {time:.2f} | {time10:.2f} | {memory:.0f} | {memory10:.0f} |")
        failed |= time10 > 15 * max(time, 0.05) or ("stream" in case and memory10 > 1.25 * memory)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
