"""Building SVG in which any text stays text."""

import os
import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

_UNWRITABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # in XML


class Picture(str):
    """An SVG document that needs no other file. Jupyter draws it."""

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return str(self)


def canvas() -> Element:
    style = {"font-family": "sans-serif", "font-size": "12"}
    svg = Element("svg", style, xmlns="http://www.w3.org/2000/svg")
    add(svg, "rect", width="100%", height="100%", fill="white")
    return svg


def add(parent: Element, tag: str, text: str = "", /, **attributes: object) -> Element:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    element = SubElement(parent, tag, named)
    element.text = text
    return element


def finish(svg: Element, width: int, height: int) -> Picture:
    svg.attrib |= {"width": str(width), "viewBox": f"0 0 {width} {height}"}
    return Picture(_UNWRITABLE.sub("", tostring(svg, encoding="unicode")))
