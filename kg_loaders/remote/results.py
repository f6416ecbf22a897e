"""Reads the replies of SPARQL services, and refuses any that is not whole."""

import json
from typing import Any, NamedTuple
from xml.sax import SAXException

import rdflib

from kg_loaders.errors import KglinkError
from kg_loaders.remote.failures import OUT_OF_TIME, Reply, TimedOut, Transient, says_time_out

JSON, XML = "application/sparql-results+json", "application/rdf+xml"
_NAMEABLE = ("uri", "literal", "typed-literal")


class Term(NamedTuple):
    value: str
    tag: str | None  # as in a `Statement`


Row = dict[str, Term]
"""Unbound variables are absent, and so are blank nodes, which no later query could name."""


def document(reply: Reply) -> dict[str, Any]:
    try:
        content = json.loads(reply.text, strict=False)  # Wikidata lets control characters through
    except (ValueError, RecursionError):
        raise _broken(reply) from None
    if not isinstance(content, dict):
        raise _broken(reply)
    return content


def solutions(reply: Reply) -> dict[str, Any]:
    """The JSON of a SELECT or ASK result."""
    content = document(reply)
    if "exception" in content or "errorType" in content or "error" in content:
        if says_time_out(reply.text):
            raise _broken(reply)
        raise KglinkError(f"answered with an error ({reply.gist()}). Check the query")
    try:
        if not isinstance(content.get("boolean"), bool):
            rows(content)
    except (LookupError, TypeError, AttributeError):
        raise _broken(reply) from None
    return content


def rows(content: dict[str, Any]) -> list[Row]:
    return [
        {name: _term(term) for name, term in row.items() if term["type"] in _NAMEABLE}
        for row in content["results"]["bindings"]
    ]


def _term(term: dict[str, str]) -> Term:
    value, language, datatype = texts(
        term["value"], term.get("xml:lang") or "", term.get("datatype") or ""
    )
    if term["type"] == "uri":
        return Term(value, None)
    return Term(value, f"@{language.lower()}" if language else datatype)


def texts(*values: Any) -> tuple[str, ...]:
    """Raises `TypeError` for any other JSON value, which the cache would keep."""
    if not all(isinstance(value, str) for value in values):
        raise TypeError
    return values


def graph(reply: Reply) -> rdflib.Graph:
    """RDF/XML has a closing tag, so unlike Turtle it cannot be cut short unnoticed."""
    try:
        if "RDF" in reply.text[:2000]:
            return rdflib.Graph().parse(data=reply.text, format="xml")
    except (SAXException, rdflib.exceptions.ParserError):
        pass
    raise _broken(reply)


def _broken(reply: Reply) -> KglinkError:
    if says_time_out(reply.text[-100_000:]):
        return TimedOut(OUT_OF_TIME)
    if reply.text.lstrip()[:15].lower().startswith(("<!doctype html", "<html")):
        return Transient(f"sent a web page ({reply.gist()}). Check the address")
    return Transient("sent a reply that is empty or cut off. Try again later")
