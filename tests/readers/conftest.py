import pickle

import pytest

from kg_loaders.facts import Extract
from kg_loaders.readers.blocks import extract, split
from kg_loaders.readers.options import ReadOptions


class Reading(Extract):
    def of(self, role, subject=None):
        """The (value, tag) pairs in one role."""
        return {f[3:] for f in self.facts if f[1] == role and subject in (None, f[0])}

    def values(self, role, subject=None):
        return {value for value, _ in self.of(role, subject)}

    def subjects(self, role):
        return {fact[0] for fact in self.facts if fact[1] == role}


@pytest.fixture(scope="session")
def read():
    """Reads a source as a load does: blocks travel to their workers by pickle."""

    def read(source, **options):
        options, whole = ReadOptions(**options), Reading()
        for block in split(source, options, lambda _: None):
            part = extract(*pickle.loads(pickle.dumps((block, options))))
            whole.facts += part.facts
            whole.records += part.records
            whole.skipped += part.skipped
        return whole

    return read


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
