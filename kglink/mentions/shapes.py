"""How a word is written and what stands around it, as rows of an embedding table."""

import string
from functools import lru_cache
from zlib import crc32

from kg_loaders.names import key
from kglink.document import Document

SHAPE_ROWS = 1 << 11
SPELLING_ROWS = 1 << 15  # they follow the shape rows, and stand in for an encoder
_MARKS = f"{string.punctuation}\0"  # NUL stands for an end of the text


def case_style(text: str) -> str:
    """What a capital can tell in this text."""
    if text.isupper() or text.islower() or text.lower() == text:
        return "upper" if text.isupper() else "uncased"
    if text[1:].islower():
        return "sentence"
    initials = [word[0] for word in text.split() if word[0].isalpha()]
    return "title" if len(initials) > 3 and "".join(initials).isupper() else "mixed"


def shape_rows(document: Document) -> list[tuple[int, ...]]:
    text, words = document.text, document.words
    style = case_style(text)
    edges = [0, *(edge for word in words for edge in word), len(text)]
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    gaps[0], gaps[-1] = f"\0{gaps[0]}", f"{gaps[-1]}\0"
    return [
        _shape(_look(text[start:end]), gaps[i][-2:], gaps[i + 1][:2], style)
        for i, (start, end) in enumerate(words)
    ]


@lru_cache(1 << 16)
def spelling_rows(word: str) -> tuple[int, ...]:
    plain = key(word)
    pieces = f"={plain}", f"{plain[:2]}<", f"{plain[:4]}<", f">{plain[-2:]}", f">{plain[-3:]}"
    return tuple(SHAPE_ROWS + _row(piece, SPELLING_ROWS) for piece in pieces)


@lru_cache(1 << 16)
def _look(word: str) -> tuple[int, int]:
    """Its case and its length."""
    tests = word.isdigit(), word.islower(), word.istitle(), word.isupper(), word.lower() == word
    return (*tests, True).index(True), min(len(word), 8)


@lru_cache(1 << 16)
def _shape(look: tuple[int, int], before: str, after: str, style: str) -> tuple[int, ...]:
    case, length = look
    traits = (
        f"{style} {case} {before[-1:] == chr(0)}",
        f"{case} {length}",
        f"before {_kinds(before)}",
        f"after {_kinds(after)}",
    )
    return tuple(_row(trait, SHAPE_ROWS) for trait in traits)


def _kinds(gap: str) -> str:
    """All white space counts as one, and so do rare marks such as emoji."""
    return "".join(
        " " if c.isspace() else "'" if c in "’‘" else c if c in _MARKS else "*" for c in gap
    )


def _row(trait: str, rows: int) -> int:
    return crc32(trait.encode()) % rows
