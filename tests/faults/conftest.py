import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import kglink


@pytest.fixture(scope="session")
def _runner(unavailable):
    if sys.platform != "linux":
        unavailable("needs fork, signals and Linux's limits on a process")
    command = [sys.executable, Path(__file__).with_name("strain.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


@pytest.fixture
def strained(_runner, tmp_path, monkeypatch):
    """Runs a command in the test's folder, with the options of `strain.run`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **options):
        order = {"arguments": [*map(str, arguments)], "folder": str(tmp_path), **options}
        _runner.stdin.write(json.dumps(order).encode() + b"\n")
        _runner.stdin.flush()
        return SimpleNamespace(**json.loads(_runner.stdout.readline()))

    return run


@pytest.fixture(scope="session")
def demo():
    """The folder of the bundled graph's store."""
    return kglink.open_kg("demo").source
