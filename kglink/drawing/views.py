"""Results, entities and graphs as HTML, for notebooks and for the server's pages.

A view is plain markup first, which reads well where styles and scripts are stripped, as on GitHub.
"""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from kg_loaders.prefixes import PREFIXES
from kglink.drawing.diagram import diagram
from kglink.drawing.rule_tree import number
from sampling.verbalise import local_name

if TYPE_CHECKING:
    from kglink.results import Link, Result

WEB = Path(__file__).parent / "web"
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def render(view: str, subject: Any) -> str:
    """Fills the macro `view` of views.html. It needs views.css and views.js around it."""
    body = str(getattr(_macros(), view)(subject))
    # The further classes keep MathJax from reading the text between two dollar signs.
    return f'<div class="kg tex2jax_ignore mathjax_ignore">{_UNWRITABLE.sub("�", body)}</div>'


def notebook(view: str, subject: Any) -> str:
    """A view with all that it needs, since any cell's output may be shown alone."""
    style, script = _asset("views.css"), _asset("views.js")
    return f"<style>{style}</style>{render(view, subject)}<script>{script}</script>"


@cache
def _asset(name: str) -> str:
    return re.sub(r"(?s)/\*.*?\*/|\n *", "", (WEB / name).read_text(encoding="utf-8"))


@cache
def _macros() -> Any:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "data_url": lambda svg: f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}",
        "diagram": diagram,
        "local_name": local_name,
        "lookup": lambda mapping, name: mapping.get(name),
        "number": number,
        "pieces": _pieces,
        "short_iri": short_iri,
    }
    return environment.from_string(_asset("views.html")).module


def short_iri(iri: str) -> str:
    """`wd:Q5` for an IRI under a known prefix."""
    fitting = (name for name, namespace in PREFIXES.items() if iri.startswith(namespace))
    return next((f"{name}:{iri.removeprefix(PREFIXES[name])}" for name in fitting), iri)


def _pieces(result: Result) -> Iterator[tuple[str, int, Link | None]]:
    """The text in pieces, each with its link's index. Of overlapping spans, the first counts."""
    done = 0
    for index, link in sorted(enumerate(result), key=lambda pair: pair[1].start):
        if link.start >= done:
            yield result.text[done : link.start], index, None
            yield result.text[link.start : link.end], index, link
            done = link.end
    yield result.text[done:], 0, None
