import shutil
from pathlib import Path

import pytest

from kg_loaders.load import load
from kg_loaders.store import Store

TOWNS = Path(__file__).parent / "towns.ttl"


@pytest.fixture(scope="session")
def towns(tmp_path_factory):
    """A store that tests only read."""
    return load(tmp_path_factory.mktemp("towns"), TOWNS, progress=False)


@pytest.fixture
def own(towns, tmp_path):
    """A copy that a test may change."""
    return Store(shutil.copytree(towns.path, tmp_path / "own"))


@pytest.fixture
def turtle(tmp_path):
    """Writes Turtle, under the prefixes of towns.ttl, into a new file."""
    prefixes = "".join(line for line in TOWNS.read_text("utf-8").splitlines(True) if line[0] == "@")

    def write(text):
        file = tmp_path / f"{len(list(tmp_path.glob('*.ttl')))}.ttl"
        file.write_text(prefixes + text, "utf-8")
        return file

    return write


@pytest.fixture
def found():
    """The local names of the entities that a search finds, in order."""

    def search(store, name, *more):
        return [match.iri.rpartition("/")[2] for match in store.find([name], *more)[0]]

    return search


@pytest.fixture
def layered(monkeypatch):
    """Makes even a tiny store keep its layers, as a large one does."""
    monkeypatch.setattr("kg_loaders.store.indexing.revision.SMALL_LAYER", 0)
    monkeypatch.setattr("kg_loaders.store.indexing.revision.GROWTH", 2)
