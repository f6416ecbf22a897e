"""What users hand in, checked and turned into documents."""

import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import expand
from kglink.document import Document, Span

MAX_TEXT_LENGTH = 1_000_000
MAX_SHORTER_LENGTH = 5_000  # of a text and its context: each window reads the whole context
_SURROGATE = re.compile("[\ud800-\udfff]")

Context = str | Iterable[str] | Mapping[str, Any]
Record = str | Mapping[str, Any]
"""A text, or a mapping with `text` and, if wanted, `id`, `lang`, `mentions` and `context`."""


def to_documents(records: Iterable[Record], lang: str | None = None) -> Iterator[Document]:
    if isinstance(records, str | Mapping):
        raise KglinkError("link_many takes many texts. Use link for one, or put it in a list.")
    return (to_document(record, lang) for record in records)


def to_document(record: Record, lang: str | None = None) -> Document:
    fields = record if isinstance(record, Mapping) else {"text": record}
    text, lang = fields.get("text"), fields.get("lang") or lang
    if not isinstance(text, str):
        raise KglinkError(
            f"The text to link must be a string, not {type(text).__name__}. "
            'Pass a string, or a record such as {"text": "Marie Curie"}.'
        )
    if lang is not None and not isinstance(lang, str):
        raise KglinkError(f'lang must be a language tag such as "de", not {lang!r}.')
    context, values = _context(fields.get("context"))
    if (length := len(text) + len(context)) > MAX_TEXT_LENGTH:
        raise KglinkError(
            f"The text has {length:,} characters, and the limit is {MAX_TEXT_LENGTH:,}. "
            "Split it into paragraphs and pass them to link_many."
        )
    if context and min(len(text), len(context)) > MAX_SHORTER_LENGTH:
        raise KglinkError(
            f"A text and its context may not both have over {MAX_SHORTER_LENGTH:,} characters. "
            "Shorten the context, or split the text."
        )
    lang = lang.lower().replace("_", "-") if lang else None
    about: dict[str, Any] = {
        "lang": lang,
        "context": context,
        "values": values,
        "id": fields.get("id"),
    }
    if (spans := fields.get("mentions")) is not None:
        return Document.marked(_whole(text), _spans(spans, len(text)), **about)
    return Document(_whole(text), **about)


def _whole(text: str) -> str:
    """Half a surrogate pair, as in a tweet that was cut short, becomes U+FFFD."""
    return _SURROGATE.sub("\ufffd", text)


def _spans(mentions: Any, length: int) -> list[Span]:
    try:
        pairs = [(m["start"], m["end"]) if isinstance(m, Mapping) else m for m in mentions]
        spans = [(_offset(start), _offset(end)) for start, end in pairs]
    except (TypeError, ValueError, KeyError) as error:
        raise KglinkError(
            f"mentions must be pairs of offsets such as [(0, 5)], not {mentions!r:.80}."
        ) from error
    for start, end in spans:
        if not 0 <= start < end <= length:
            raise KglinkError(
                f"The mention ({start}, {end}) is no span of a text of {length} characters. "
                "Count code points, so that text[start:end] is the name."
            )
    return spans


def _offset(number: Any) -> int:
    """pandas writes 6 as 6.0."""
    is_whole = isinstance(number, float) and number.is_integer()
    return int(number) if is_whole else operator.index(number)


def _context(context: Context | None) -> tuple[str, dict[str, list[str]]]:
    """The context as one text, and its values by property."""
    if context is None:
        return "", {}
    if not isinstance(context, Mapping):
        return ", ".join(_texts(context)), {}
    values = {expand(str(name)): texts for name, v in context.items() if (texts := _texts(v))}
    return ", ".join(text for texts in values.values() for text in texts), values


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [text for item in items if item is not None and (text := _whole(str(item).strip()))]
