"""Runs a user's own query, and refuses an answer that a row cap has cut."""

import io
import json
import re
from typing import Any

import rdflib
from rdflib.query import Result

from kg_loaders.remote import results, terms
from kg_loaders.remote.cache import Cache
from kg_loaders.remote.endpoint import Endpoint
from kg_loaders.remote.failures import Capped, Reply

_ROUND = 50  # a count that this divides may be a cap


def run(sparql: str, endpoint: Endpoint, cache: Cache) -> Result:
    result = Result(terms.form(sparql))
    fetch = {"SELECT": _select, "ASK": _ask}.get(result.type, _triples)
    try:
        answer = cache.answer(f"query {sparql}", lambda: fetch(sparql, endpoint))
    except Capped as error:
        raise Capped(f"{error} Narrow the query, or use `kglink pull`.") from None
    if result.type == "SELECT":
        return Result.parse(io.StringIO(json.dumps(answer)), format="json")
    if result.type == "ASK":
        result.askAnswer = answer
    else:
        result.graph = rdflib.Graph().parse(data=answer, format="nt")
    return result


def _select(sparql: str, endpoint: Endpoint) -> dict[str, Any]:
    def read(reply: Reply) -> tuple[dict[str, Any], bool]:
        return results.solutions(reply), "X-SPARQL-MaxRows" in reply.headers

    content, at_cap = endpoint.send(sparql, results.JSON, read)
    count = len(content["results"]["bindings"])
    if not re.search(rf"(?i)\bLIMIT\s+{count}\b[^}}]*$", terms.bare(sparql)):
        if at_cap:
            raise Capped(f"{endpoint.source} cut its reply at {count:,} rows.")
        if count % _ROUND == 0:
            _check_room(endpoint, count)
    return content


def _ask(sparql: str, endpoint: Endpoint) -> bool:
    content = endpoint.send(sparql, results.JSON, results.solutions)
    return content["boolean"] if "boolean" in content else bool(results.rows(content))  # Virtuoso 7


def _triples(sparql: str, endpoint: Endpoint) -> str:
    graph = endpoint.send(sparql, results.XML, results.graph)
    _check_room(endpoint, len(graph))  # Virtuoso caps triples with no sign at all
    return graph.serialize(format="nt")


def _check_room(endpoint: Endpoint, count: int) -> None:
    """Raises `Capped` unless the service would have sent more than `count` rows."""
    if count:
        endpoint.select("?n", f"SELECT (1 AS ?n) {{ ?s ?p ?o }} LIMIT {count}")
