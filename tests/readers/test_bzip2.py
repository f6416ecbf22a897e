import bz2
import subprocess
import sys

import pytest

from kg_loaders.errors import KglinkError

LINE = b'<http://example.org/a> <http://example.org/p> "a" .\n'
STREAM, EMPTY = bz2.compress(LINE), bz2.compress(b"")


def test_empty_streams_are_valid(read, write):
    assert read(write("a.nt.bz2", EMPTY)).records == 0
    assert read(write("b.nt.bz2", EMPTY + STREAM + EMPTY + STREAM + EMPTY)).records == 2


def test_a_cut_anywhere_in_a_later_stream_is_noticed(read, write):
    for length in range(1, len(STREAM)):
        with pytest.raises(KglinkError, match=r"cut short|damaged"):
            read(write("a.nt.bz2", STREAM + STREAM[:length]))


def test_a_process_may_end_while_a_file_is_open(write):
    path = write("a.nt.bz2", bz2.compress(LINE * 2000) * 100)
    script = (
        "import sys; from kg_loaders.readers.blocks import ReadOptions, split;"
        "blocks = split(sys.argv[1], ReadOptions(), int); next(blocks)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
