"""A SPARQL endpoint that gives every row of an answer, or an error."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import requests
from SPARQLWrapper import POST, SPARQLWrapper

from kg_loaders.errors import KglinkError
from kg_loaders.remote import results, terms
from kg_loaders.remote.client import Client
from kg_loaders.remote.failures import Capped, Reply, TimedOut
from kg_loaders.remote.results import Row

T = TypeVar("T")

PAGE = 10_000  # the most that Virtuoso will sort
_SHRINKINGS = 2  # after time-outs, each of which has cost the service a minute


class _Query(SPARQLWrapper):
    """SPARQLWrapper words the request. `Client` sends it: paced, retried and redirected."""

    def _parseQueryType(self, query: str) -> str:
        return terms.form(query)  # its own guess can take a prefix for an update

    def request(self) -> requests.Request:
        worded = self._createRequest()
        return requests.Request(
            POST, worded.full_url, dict(worded.header_items()), data=worded.data
        )


class Endpoint:
    def __init__(self, client: Client, graph: str | None) -> None:
        self._client, self._graph = client, graph
        self.source = client.address.shown
        self.seems_virtuoso = False  # by its last reply

    def select(self, variables: str, pattern: str) -> list[Row]:
        """A row that sorts last marks the end, since a row cap can be wholly silent."""
        marked = f"{{ {pattern} }}\nUNION {{ BIND(1 AS ?end) }}"
        rows = self._rows(f"SELECT {variables} ?end {{ {marked} }} ORDER BY ?end")
        if not any("end" in row for row in rows):
            raise Capped(f"{self.source} cut its reply at {len(rows):,} rows.")
        return [row for row in rows if "end" not in row]

    def page(self, variables: str, pattern: str, after: str) -> list[Row]:
        """The rows whose `key` comes next. Only an empty page shows that there are no more.

        The key is a hash, because servers differ in how they order text beyond ASCII.
        """
        parts = (  # with COALESCE, Virtuoso 7 filters by another key than it returns
            f'IF(BOUND({v}), CONCAT(STR({v}), IF(isLiteral({v}), LANG({v}), "")), "")'
            for v in variables.split()
        )
        rows = self._rows(f"""SELECT DISTINCT {variables} ?key {{ {{ {pattern} }}
            BIND(MD5(CONCAT({', " ", '.join(parts)})) AS ?key) FILTER(?key > {terms.literal(after)})
            }} ORDER BY ?key LIMIT {PAGE}""")
        keys = [row["key"].value if "key" in row else "" for row in rows]
        if keys and (keys != sorted(keys) or keys[0] <= after):
            raise KglinkError(
                f"{self.source} does not sort by MD5 as SPARQL 1.1 asks, so it "
                "cannot be paged without loss. Load a dump of it with `kglink load`."
            )
        return rows

    def batches(
        self, variables: str, pattern: Callable[[list[T]], str], items: Sequence[T], size: int
    ) -> Iterator[tuple[list[T], list[Row]]]:
        """Each batch of items with all of its rows. Batches shrink to what the service can do."""
        done = time_outs = 0
        while batch := list(items[done : done + size]):
            try:
                try:
                    rows = self.select(variables, pattern(batch))
                except Capped:
                    if len(batch) > 1:
                        size = (len(batch) + 1) // 2
                        continue
                    rows = self._paged(variables, pattern(batch))
            except TimedOut:
                time_outs, size = time_outs + 1, len(batch) // 4 or 1
                if time_outs > _SHRINKINGS:
                    raise
                continue
            done, time_outs = done + len(batch), 0
            size += size // 4 + 1 if size < 10 else 0  # one hub must not slow all that follow it
            yield batch, rows

    def _paged(self, variables: str, pattern: str) -> list[Row]:
        rows: list[Row] = []
        while page := self.page(variables, pattern, rows[-1]["key"].value if rows else ""):
            rows += page
        return rows

    def _rows(self, sparql: str) -> list[Row]:
        def read(reply: Reply) -> list[Row]:
            content = results.solutions(reply)
            self.seems_virtuoso = "distinct" in content.get("results", ())  # proxies hide `Server`
            return results.rows(content)

        return self.send(sparql, results.JSON, read)

    def send(self, sparql: str, accept: str, read: Callable[[Reply], T]) -> T:
        query = _Query(self._client.address.url, defaultGraph=self._graph, agent=self._client.agent)
        query.setMethod(POST)  # a URL holds too little, and names stay out of access logs
        query.setOnlyConneg(True)
        query.addCustomHttpHeader("Accept", accept)
        query.setQuery(terms.with_prefixes(sparql.encode(errors="replace").decode()))
        return self._client.send(query.request(), read)
