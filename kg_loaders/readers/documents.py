"""Reads the JSON files that can only be parsed whole."""

from codecs import BOM_UTF8
from typing import Any, BinaryIO

import orjson

from kg_loaders.errors import KglinkError

MAX_DOCUMENT_BYTES = 128 << 20


def json_document(content: BinaryIO, file: str) -> Any:
    return parse_json(content.read(MAX_DOCUMENT_BYTES + 1), file)


def parse_json(data: bytes | bytearray, file: str) -> Any:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise KglinkError(
            f"{file} is one JSON value of over {MAX_DOCUMENT_BYTES >> 20} MB. "
            "Write one record a line."
        )
    try:
        return orjson.loads(data.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise KglinkError(
            f"{file}, line {error.lineno}: {error.msg}. Mend the file, or download it again."
        ) from None
