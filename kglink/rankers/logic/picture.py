"""A traced rule as SVG: the tree on the left, and a bar for each of its values on the right."""

from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, tostring

if TYPE_CHECKING:
    from kglink.rankers.logic.trace import Trace

_LINE, _INDENT, _LETTER, _COLUMN, _BAR = 20, 20, 7, 170, 100  # pixels
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")


def number(value: float) -> str:
    return f"{value:.4f}" if value < 1000 else f"{value:.2e}"


def draw(trace: "Trace") -> str:
    rows = (*trace.tree, *trace.calibration)
    left = max(_INDENT * (row.depth + 1) + _LETTER * len(row.text) for row in rows)
    width, height = left + _COLUMN * len(trace.columns), _LINE * (len(rows) + 2)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    svg.attrib |= {"width": str(width), "font-family": "sans-serif", "font-size": "12"}
    _add(svg, "rect", width=width, height=height, fill="white")
    for i, title in enumerate(trace.columns):
        _add(svg, "text", title[:24], x=left + _COLUMN * i, y=_LINE, font_weight="bold")

    longest = max(1, *(value for row in trace.tree for value in row.values))
    above: dict[int, int] = {}  # the height of the latest node at each depth
    for line, row in enumerate(rows):
        x, y = _INDENT * row.depth + 8, _LINE * (line + 2)
        above[row.depth] = y
        if row.depth:
            edge = f"M{x - _INDENT + 4} {above[row.depth - 1] + 4}V{y - 4}H{x - 3}"
            _add(svg, "path", d=edge, fill="none", stroke="#999")
        _add(svg, "text", row.text, x=x, y=y)
        for i, value in enumerate(row.values):
            x = left + _COLUMN * i
            _add(svg, "text", number(value), x=x, y=y)
            if line < len(trace.tree) or row is rows[-1]:
                length, colour = f"{_BAR * value / longest:.1f}", _COLOURS[i % len(_COLOURS)]
                _add(svg, "rect", x=x + 52, y=y - 10, width=length, height=11, fill=colour)
    return tostring(svg, encoding="unicode")


def _add(svg: Element, tag: str, text: str = "", **attributes: object) -> None:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    SubElement(svg, tag, named).text = "".join(filter(str.isprintable, text))
