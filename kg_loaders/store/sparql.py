"""Runs SPARQL over a store with rdflib. A query reads the store and nothing else."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import rdflib
from rdflib.plugins.sparql import CUSTOM_EVALS
from rdflib.plugins.sparql.algebra import translateQuery, traverse
from rdflib.plugins.sparql.evaluate import evalBGP
from rdflib.plugins.sparql.parser import parseQuery
from rdflib.plugins.sparql.parserutils import CompValue
from rdflib.plugins.sparql.sparql import Query, QueryContext
from rdflib.query import Result

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import PREFIXES
from kg_loaders.store.snapshot import Snapshot
from kg_loaders.store.triples import Triples

_PARSING = threading.Lock()  # rdflib's parser is not safe across threads
_REFUSED = {"ServiceGraphPattern": "SERVICE", "DatasetClause": "FROM", "GraphGraphPattern": "GRAPH"}
_LISTING = re.compile(
    r'(SELECT DISTINCT \?\w+ \{ VALUES \?(\w+) \{ )((?:<[^\x00-\x20<>"{}|^`\\]+> )+)(\}.*)',
    re.DOTALL,
)
_PLACEHOLDER = rdflib.URIRef("urn:kglink:listed")


def query(snapshot: Snapshot, sparql: str) -> Result:
    listing = _LISTING.fullmatch(sparql)
    prepared = _with_list(*listing.groups()) if listing else _prepare(sparql)
    try:
        result = rdflib.Graph(Triples(snapshot), bind_namespaces="none").query(prepared)
        len(result)  # evaluates it now
    except Exception as error:  # rdflib raises bare Exceptions
        raise KglinkError(f"The query failed ({error!r}). Check its expressions.") from error
    return result


def _with_list(head: str, variable: str, iris: str, tail: str) -> Query:
    """`where=` asks one question of list after list, and parsing takes longer than answering."""
    prepared, values = _template(f"{head}<{_PLACEHOLDER}> {tail}", threading.get_ident())
    values["res"] = [
        {rdflib.Variable(variable): rdflib.URIRef(iri[1:-1])} for iri in iris.split(" ")[:-1]
    ]
    return prepared


@lru_cache(64)
def _template(sparql: str, _thread: int) -> tuple[Query, CompValue]:
    """Each thread has its own: a query holds state while it runs."""
    prepared = _prepare(sparql)
    lists = (part for part in _parts(prepared.algebra) if part.name == "values")
    return prepared, next(part for part in lists if _PLACEHOLDER in part.res[0].values())


def _prepare(sparql: str) -> Query:
    try:
        with _PARSING:
            parsed = parseQuery(sparql)
        refused = [_REFUSED[part.name] for part in _parts(parsed) if part.name in _REFUSED]
        prepared = translateQuery(parsed, initNs=PREFIXES)
    except Exception as error:
        raise KglinkError(
            f"Cannot parse the query: {error}. Write a SELECT, ASK or CONSTRUCT query; "
            "a store is changed with `add` and `remove`."
        ) from None
    if refused:
        raise KglinkError(
            f"A local store is one graph and fetches nothing. Take {refused[0]} out of the query."
        )
    for part in _parts(prepared.algebra):
        if part.name == "Join":
            _push_bindings(part)
    return prepared


def _parts(tree: Any) -> list[CompValue]:
    found: list[Any] = []
    traverse(tree, visitPre=found.append)
    return [part for part in found if isinstance(part, CompValue)]


def _push_bindings(join: CompValue) -> None:
    """Lets VALUES narrow the patterns beside it. By itself, rdflib often scans them in full."""
    if getattr(join.p2.p, "name", "") == "values" and _is_plain(join.p1):
        join["p1"], join["p2"] = join.p2, join.p1
    if _is_plain(join.p2):
        join["lazy"] = True


def _is_plain(tree: CompValue) -> bool:
    """Whether binding its variables beforehand gives the same answers as joining afterwards."""
    return all(part.name in ("BGP", "Join", "Union") for part in _parts(tree))


def _evaluate(context: QueryContext, part: CompValue) -> Iterator[Any]:
    if part.name != "BGP" or not isinstance(getattr(context.graph, "store", None), Triples):
        raise NotImplementedError  # leaves it to rdflib
    return _solutions(context, part.triples)


def _solutions(context: Any, patterns: list[Any]) -> Iterator[Any]:
    """Matches the cheapest pattern first, given what is bound by then."""
    if len(patterns) <= 1:
        yield from evalBGP(context, patterns)
        return

    def cost(pattern: Any) -> float:
        subject, value = context[pattern[0]], context[pattern[2]]
        if subject is not None:
            return -1 if value is not None else 0
        return float("inf") if value is None else 1 + context.graph.store.count(value)

    first = min(patterns, key=cost)
    rest = [pattern for pattern in patterns if pattern is not first]
    for solution in evalBGP(context, [first]):
        yield from _solutions(context.thaw(solution), rest)


CUSTOM_EVALS["kglink"] = _evaluate
