"""Cuts JSON-LD into small documents, since Oxigraph holds all of one in memory."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BufferedReader
from itertools import islice
from typing import Any

import ijson
import orjson

from kg_loaders.errors import KglinkError
from kg_loaders.readers.documents import json_document

MAX_DEPTH = 200
_NODES = 2_000
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_SMALL_BYTES = 1 << 17
_GRAPH_NEXT = re.compile(rb'\s*(\{\s*"@context"\s*:.*?),\s*"@graph"\s*:\s*\[', re.DOTALL)
_REFERS = re.compile(rb'"@context":["\[]')
_SCHEMA_URL = re.compile(r"https?://schema\.org(/|/docs/jsonldcontext\.json(ld)?)?")
_SCHEMA_CONTEXT = {
    "@vocab": "http://schema.org/",
    "schema": "http://schema.org/",
    "id": "@id",
    "type": "@type",
    **{term: {"@type": "@id"} for term in ("sameAs", "url", "image")},
}


def parts(content: BufferedReader, file: str) -> Iterator[bytes]:
    """Streams a list of nodes, or a `@graph` that follows its `@context`. Reads others whole."""
    if content.peek(3).startswith(BOM_UTF8):
        content.read(3)
    head = content.peek(1)
    try:
        if head.lstrip().startswith(b"["):
            documents = _batches(content, {})
        elif (frame := _frame(head)) and len(head) > _SMALL_BYTES:
            documents = _batches(content, _with_contexts(frame, file))
        else:
            documents = iter([json_document(content, file)])
        for document in documents:
            data = orjson.dumps(document)
            if _REFERS.search(data):
                data = orjson.dumps(_with_contexts(document, file))
            yield data
    except (ijson.JSONError, orjson.JSONEncodeError, RecursionError) as error:
        raise SyntaxError(str(error).partition("\n")[0]) from None


def _frame(head: bytes) -> dict[str, Any] | None:
    """What stands before the outermost `@graph`."""
    start = _GRAPH_NEXT.match(head)
    try:
        return orjson.loads(start[1] + b"}") if start else None
    except orjson.JSONDecodeError:
        return None


def _batches(content: BufferedReader, frame: dict[str, Any]) -> Iterator[Any]:
    nodes = _nodes(content, level=2 if frame else 1)
    while batch := list(islice(nodes, _NODES)):
        yield frame | {"@graph": batch}


def _nodes(content: BufferedReader, level: int) -> Iterator[Any]:
    """As `ijson.items`, whose memory grows with the square of the depth."""
    depth, listing, node = 0, level == 1, ijson.ObjectBuilder()
    for event, value in ijson.basic_parse(content, use_float=True):
        before, depth = depth, depth + _STEPS.get(event, 0)
        if depth > MAX_DEPTH:
            raise SyntaxError(f"it is nested over {MAX_DEPTH} deep")
        if event == "map_key" and depth == 1:
            listing = value == "@graph"
        elif listing and max(before, depth) > level:
            node.event(event, value)
            if depth == level:
                yield node.value
                node = ijson.ObjectBuilder()


def _with_contexts(node: Any, file: str) -> Any:
    """Writes out schema.org's context, the one that most documents refer to."""
    if isinstance(node, list):
        return [_with_contexts(item, file) for item in node]
    if isinstance(node, dict):
        return {
            key: _context(value, file) if key == "@context" else _with_contexts(value, file)
            for key, value in node.items()
        }
    return node


def _context(context: Any, file: str) -> Any:
    if isinstance(context, list):
        return [_context(part, file) for part in context]
    if not isinstance(context, str):
        return context
    if _SCHEMA_URL.fullmatch(context):
        return _SCHEMA_CONTEXT
    raise KglinkError(
        f"{file} takes its @context from {context!r}, which kglink does not fetch. "
        "Write the context into the file."
    )
