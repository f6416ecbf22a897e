"""A traced rule as SVG: the tree on the left, and a bar for each of its values on the right."""

from typing import TYPE_CHECKING

from kglink.drawing.svg import Picture, add, canvas, finish

if TYPE_CHECKING:
    from kglink.rankers.logic.trace import Trace

_LINE, _INDENT, _LETTER, _COLUMN, _BAR = 20, 20, 7, 170, 100  # pixels
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")


def number(value: float) -> str:
    return f"{value:.4f}" if value < 1000 else f"{value:.2e}"


def rule_tree(trace: "Trace") -> Picture:
    rows = (*trace.tree, *trace.calibration)
    left = max(_INDENT * (row.depth + 1) + _LETTER * len(row.text) for row in rows)
    svg = canvas()
    for i, title in enumerate(trace.columns):
        add(svg, "text", title[:24], x=left + _COLUMN * i, y=_LINE, font_weight="bold")

    longest = max(1, *(value for row in trace.tree for value in row.values))
    above: dict[int, int] = {}  # the height of the latest node at each depth
    for line, row in enumerate(rows):
        x, y = _INDENT * row.depth + 8, _LINE * (line + 2)
        above[row.depth] = y
        if row.depth:
            edge = f"M{x - _INDENT + 4} {above[row.depth - 1] + 4}V{y - 4}H{x - 3}"
            add(svg, "path", d=edge, fill="none", stroke="#999")
        add(svg, "text", row.text, x=x, y=y)
        for i, value in enumerate(row.values):
            x = left + _COLUMN * i
            add(svg, "text", number(value), x=x, y=y)
            if line < len(trace.tree) or row is rows[-1]:
                length, colour = f"{_BAR * value / longest:.1f}", _COLOURS[i % len(_COLOURS)]
                add(svg, "rect", x=x + 52, y=y - 10, width=length, height=11, fill=colour)
    return finish(svg, left + _COLUMN * len(trace.columns), _LINE * (len(rows) + 2))
