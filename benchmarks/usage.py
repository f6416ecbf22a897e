"""What a command costs, with all the processes that it starts."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SHARED = Path(__file__).parents[2] / "shared"
WIKIDATA = SHARED / "data" / "wikidata"
SLICE = [
    *(WIKIDATA / "entities.json.bz2", WIKIDATA / "wikipedia.nt.bz2"),
    *("--popularity", WIKIDATA / "popularity.csv.bz2"),
]


class Usage(NamedTuple):
    wall: float
    cpu: float
    memory: int  # the peak of the resident sets' sum, which counts shared pages more than once
    disk: int  # the peak size of a folder

    def __str__(self):
        return f"{self.wall:,.1f} s, {self.cpu:,.1f} s of CPU, {self.memory / 1e6:,.0f} MB"


def folder_bytes(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


def kglink(*arguments, watch=None):
    """Runs the command line, and watches the size of a folder."""
    command = [sys.executable, "-m", "kglink", *map(str, arguments), "--quiet"]
    start, before = time.perf_counter(), os.times()
    memory = disk = polls = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while True:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                memory = max(memory, sum(member.memory_info().rss for member in family))
            if watch and (polls := polls + 1) % 25 == 0:
                disk = max(disk, folder_bytes(watch))
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.2):
                    sys.exit(f"Failed: {' '.join(command)}")
                break
    after = os.times()
    return Usage(time.perf_counter() - start, sum(after[2:4]) - sum(before[2:4]), memory, disk)
