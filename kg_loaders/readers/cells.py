"""Reads the cells of a table. Only what can mean one thing is taken for a number or a date."""

import math
import re
from collections.abc import Mapping
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.profiles.literals import XSD

_SEPARATOR = re.compile(r"[|;\n]")
_LITERAL = re.compile(
    r"(?P<integer>0|-?[1-9]\d*)|(?P<decimal>-?(0|[1-9]\d*)\.\d+)"
    r"|(?P<date>\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01]))",
    re.ASCII,
)
_GROUPED = re.compile(r"\d{1,3}(([\s'’]\d{3})+|(,\d{3}){2,}|(\.\d{3}){2,})")
_POINTED = re.compile(r"\s*[1-9]\d{0,2}(\.\d{3})+\s*")
_DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(\d\d?|\d{4,})")


def texts(cell: Any) -> list[str]:
    """The texts in a cell, which in JSON may be any value."""
    if isinstance(cell, str):
        return [text] if (text := cell.strip()) else []
    if isinstance(cell, list | dict):
        items = cell.values() if isinstance(cell, dict) else cell
        return [text for item in items for text in texts(item)]
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return [] if cell is None else [str(cell).lower()]


def items(cell: Any) -> list[str]:
    """The texts in a cell that may list several."""
    return texts(_SEPARATOR.split(cell) if isinstance(cell, str) else cell)


def datatype(text: str) -> str:
    """That of 1953, 0.5 or 2001-05-11. 007 and 1e5 have none, as they may be codes."""
    kind = _LITERAL.fullmatch(text)
    return f"{XSD}{kind.lastgroup}" if kind else ""


def count(text: str) -> float:
    """Reads 1500, 1 500 and 0,5. Raises ValueError for 1,500, which is either of two numbers."""
    try:
        number = float(text)
    except ValueError:
        text = text.strip()
        if _GROUPED.fullmatch(text):
            number = float(re.sub(r"\D", "", text))
        else:
            number = float(text.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(text) else math.nan
    if not 0 <= number < math.inf:
        raise ValueError(f"{text!r:.50} is not a plain count, such as 1500 or 0.5")
    return number


def check_points(file: str, counts: Mapping[int, str]) -> None:
    """Refuses a column of counts, by line, in which every point might mark thousands."""
    pointed = {line: text for line, text in counts.items() if "." in text}
    unclear = [line for line, text in pointed.items() if text.count(".") == 1]
    if unclear and all(map(_POINTED.fullmatch, pointed.values())):
        raise KglinkError(
            f"{file}, line {unclear[0]}: the point in {pointed[unclear[0]]!r} may mark thousands "
            "or decimals. Save the counts without separators, or with other than three decimals."
        )
