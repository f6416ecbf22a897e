"""Concurrent clients against `kglink serve`, beside `link_many` on the same texts.

    python -m benchmarks.server_load wikidata ../shared/data/gold/wikidata/webqsp.dev.jsonl

Each request holds one text. Both sides see every text once before they are timed. The exit status
is 1 on any error, on any answer unlike `link`'s, or below half of `link_many`'s rate.
"""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, takewhile
from pathlib import Path

import click
import psutil

import kglink

Case = tuple[str, dict]  # a text, and what `link` makes of it


async def client(port: int, cases: Iterator[Case], outcomes: Counter, waits: list[float]) -> None:
    """Speaks HTTP by hand, since a library's client would take the processor from the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for text, expected in cases:
        body, start = json.dumps({"text": text}), time.perf_counter()
        head = f"POST /link HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write((head + body).encode())
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        reply = await reader.readexactly(int(head.split("content-length:")[1].split()[0]))
        waits.append(time.perf_counter() - start)
        outcomes["errors"] += head.split()[1] != "200"
        outcomes["unlike_link"] += json.loads(reply) != expected
    writer.close()


async def load(port: int, pid: int, cases: Iterator[Case], clients: int) -> dict[str, float]:
    outcomes: Counter = Counter()
    waits: list[float] = []
    start, cpu = time.perf_counter(), cpu_seconds(pid)
    await asyncio.gather(*(client(port, cases, outcomes, waits) for _ in range(clients)))
    figures = rates(len(waits), time.perf_counter() - start, cpu_seconds(pid) - cpu)
    waits.sort()
    latency = {f"p{p}_ms": round(1000 * waits[len(waits) * p // 100]) for p in (50, 99)}
    return figures | latency | outcomes


def cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def rates(texts: int, wall: float, cpu: float) -> dict[str, float]:
    per_text = round(1000 * cpu / texts, 2)
    return {"texts": texts, "texts_per_second": round(texts / wall, 1), "cpu_ms_a_text": per_text}


def for_seconds(seconds: float, cases: list[Case]) -> Iterator[Case]:
    end = time.perf_counter() + seconds
    return takewhile(lambda _: time.perf_counter() < end, cycle(cases))


@click.command(help=__doc__)
@click.argument("kg")
@click.argument("gold", type=click.Path(exists=True, path_type=Path))
@click.option("--ranker", default="default")
@click.option("--clients", default=32)
@click.option("--seconds", default=60.0)
def main(kg: str, gold: Path, ranker: str, clients: int, seconds: float) -> None:
    linker = kglink.Linker(kg, ranker)
    texts = [json.loads(line)["text"] for line in gold.read_bytes().splitlines()]
    cases = [(text, linker.link(text).to_dict()) for text in texts]

    start, cpu = time.perf_counter(), time.process_time()
    count = sum(1 for _ in linker.link_many(text for text, _ in for_seconds(seconds / 3, cases)))
    direct = rates(count, time.perf_counter() - start, time.process_time() - cpu)

    command = [sys.executable, "-m", "kglink", "serve", "--kg", kg, "--ranker", ranker, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            port = int(next(m for s in server.stderr if (m := re.search(r"1:(\d+)/", s)))[1])
            cold = asyncio.run(load(port, server.pid, iter(cases), clients))
            served = asyncio.run(load(port, server.pid, for_seconds(seconds, cases), clients))
        finally:
            server.terminate()
    share = served["texts_per_second"] / direct["texts_per_second"]
    print(json.dumps({"link_many": direct, "server": served, "share": round(share, 2)}, indent=1))
    sys.exit(share < 0.5 or any(run["errors"] or run["unlike_link"] for run in (cold, served)))


if __name__ == "__main__":
    main()
