"""Token similarities as heat maps: Figure 1 of the multi-grained matching paper."""

from __future__ import annotations

from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from kg_loaders.errors import KglinkError
from kglink.drawing.svg import Picture, add, canvas, finish

if TYPE_CHECKING:
    from kglink.explanation import Explanation, Similarity

_CELL, _LETTER, _GAP = 20, 7, 16  # pixels
_LONGEST = 14  # letters of a token
_DARKEST = (8, 69, 148)


def heat_map(explanation: Explanation) -> Picture:
    """A band for each candidate, with a map for its description and for each sampled triple.

    The text's tokens run down. Every map has the same scale, from white at 0 to dark at 1.
    """
    candidates = [c for c in explanation.candidates if c.evidence.similarities]
    if not candidates:
        raise KglinkError(
            f"No tokens were compared for {explanation.mention!r}. A heat map needs "
            'ranker="matcher" and a candidate with a description or a triple.'
        )
    svg, width, top = canvas(), 0, 0
    for candidate in candidates:
        heading = f"{candidate.label} ({candidate.score:.3f}): {candidate.description}"[:100]
        add(svg, "text", heading.removesuffix(": "), x=_GAP, y=top + 22, font_weight="bold")
        left, tallest = _GAP, 0
        for similarity in candidate.evidence.similarities:
            size = _draw(add(svg, "g", transform=f"translate({left} {top + 32})"), similarity)
            left, tallest = left + size[0] + _GAP, max(tallest, size[1])
        width, top = max(width, left, 2 * _GAP + _LETTER * len(heading)), top + 32 + tallest
    return finish(svg, width, top + _GAP)


def _draw(group: Element, similarity: Similarity) -> tuple[int, int]:
    """Returns the width and height that it took."""
    rows, columns = ([t[:_LONGEST] for t in side] for side in (similarity.rows, similarity.columns))
    left = _LETTER * max(map(len, rows), default=0) + 4
    bottom = _CELL * (len(rows) + 1)
    add(group, "text", similarity.title, x=left, y=14, fill="#555")
    for i, (row, values) in enumerate(zip(rows, similarity.values, strict=True), 1):
        add(group, "text", row, x=left - 4, y=_CELL * i + 14, text_anchor="end")
        for j, (column, value) in enumerate(zip(columns, values, strict=True)):
            place = {"x": left + _CELL * j, "y": _CELL * i, "width": _CELL, "height": _CELL}
            cell = add(group, "rect", fill=_colour(value), stroke="#eee", **place)
            add(cell, "title", f"{row} · {column}: {value:.2f}")
    for j, column in enumerate(columns):
        turned = f"translate({left + _CELL * j + 14} {bottom + 4}) rotate(-90)"
        add(group, "text", column, transform=turned, text_anchor="end")
    width = left + max(_CELL * len(columns), _LETTER * len(similarity.title))
    return width, bottom + _LETTER * max(map(len, columns), default=0) + 8


def _colour(value: float) -> str:
    share = min(max(value, 0), 1)
    return "#" + "".join(f"{round(255 + share * (dark - 255)):02x}" for dark in _DARKEST)
