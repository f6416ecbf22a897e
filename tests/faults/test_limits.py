"""Past each limit of docs/limits.md comes a refusal, within 5 s of CPU and 600 MB.

Rules and requests have their own tests.
"""

import gzip
import re
from pathlib import Path

import pytest

from kg_loaders.readers.documents import MAX_DOCUMENT_BYTES
from kg_loaders.readers.files import MAX_LINE
from kglink.records import MAX_TEXT_LENGTH

MEGABYTE = gzip.compress(b"a" * (1 << 20))
ROWS = gzip.compress(b'{"text": "%s"},\n' % (b"a" * (1 << 20)))
ENDLESS = MEGABYTE * 4000  # a line of 4 GB
DEEP = b"[" * 200_000
LINK, EVALUATE, LOAD = (
    "link --kg KG --ranker prior -i",
    "evaluate --kg KG --ranker prior",
    "load ./s",
)
LINE, DOCUMENT = f"{MAX_LINE >> 20} MB", f"{MAX_DOCUMENT_BYTES >> 20} MB"
TERMS = b"<a:a> <a:b> " + b"<<( <a:a> <a:b> " * 60_000 + b"<a:c>" + b" )>>" * 60_000 + b" .\n"

CASES = [
    (LINK, "long.txt", b"Oslo " * MAX_TEXT_LENGTH, f"line 1: .* limit is {MAX_TEXT_LENGTH:,}"),
    (
        LINK,
        "both.csv",
        b"text,context\n" + b"Oslo " * 50_000 + b"," + b"a " * 50_000,
        "may not both",
    ),
    (LINK, "endless.txt.gz", ENDLESS, LINE),
    (LINK, "endless.csv.gz", gzip.compress(b"text\n") + ENDLESS, LINE),
    (LINK, "unclosed.csv", b'text\n"' + b"Oslo\n" * 200_000, "line 2: a quote is not closed"),
    (LINK, "endless.json.gz", gzip.compress(b"[\n") + ROWS * 4000, DOCUMENT),
    (LINK, "deep.jsonl", b'{"text": "Oslo", "context": ' + DEEP + b"}\n", "line 1"),
    (EVALUATE, "endless.jsonl.gz", ENDLESS, LINE),
    (EVALUATE, "endless.json.gz", gzip.compress(b"[\n") + ROWS * 4000, DOCUMENT),
    (EVALUATE, "deep.json", DEEP, "is not"),
    (EVALUATE, "deep.ttl", TERMS, "triple terms"),
    (LOAD, "endless.nt.gz", ENDLESS, LINE),
    (LOAD, "deep.nt", TERMS, "deep.nt"),
    (LOAD, "deep.ttl", b"@prefix a: <a:> .\n" + TERMS, "deep.ttl"),
    (LOAD, "deep.jsonld", b'{"@id": "a:a", "a:b": ' * 500 + b"1" + b"}" * 500, "deep"),
]


@pytest.mark.parametrize(
    ("command", "name", "content", "message"), CASES, ids=[f"{c[0][:4]} {c[1]}" for c in CASES]
)
def test_a_file_past_a_limit(strained, demo, command, name, content, message):
    Path(name).write_bytes(content)
    arguments = [demo if word == "KG" else word for word in command.split()]
    outcome = strained(*arguments, name, "--quiet", seconds=5, megabytes=600)
    assert outcome.status == 1, outcome.error
    [line] = outcome.error.splitlines()
    assert re.search(message, line)


def test_the_cap_on_memory_is_real(strained, demo):
    Path("endless.txt.gz").write_bytes(ENDLESS)
    command = ["link", "--kg", demo, "--ranker", "prior", "-i", "endless.txt.gz"]
    assert "MemoryError" in strained(*command, megabytes=30).error
