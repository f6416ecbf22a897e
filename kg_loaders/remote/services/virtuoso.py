"""Virtuoso with a full-text index, as DBpedia runs it."""

from collections.abc import Iterator

import regex

from kg_loaders.remote import terms
from kg_loaders.remote.failures import Refused
from kg_loaders.remote.services.plain import Hit, Service

_WORD = regex.compile(r"[\p{L}\p{N}]+(?:\.[\p{L}\p{N}]+)*")  # to Virtuoso, "U.S" is one word
_SHORTEST = 1000  # names that hold the words, of which the most linked-to are kept
_KEPT = 150
_EXTRA_LETTERS = 40


def contains(variable: str, name: str) -> str | None:
    """A full-text pattern for the name as a phrase, in which nothing is an operator."""
    phrase = " ".join(_WORD.findall(name))
    return f"""{variable} bif:contains '"{phrase}"'""" if phrase else None


class Virtuoso(Service):
    """Adds full text to the plain look-up, which still finds what the index leaves out."""

    names_a_query = 8

    def search(self, names: list[str], lang: str) -> Iterator[dict[str, list[Hit]]]:
        for first in range(0, len(names), self.names_a_query):
            batch = names[first : first + self.names_a_query]
            try:
                yield from super().search(batch, lang)
            except Refused as error:
                if "noise word" not in str(error):
                    raise
                if len(batch) == 1:  # "The Who"
                    yield from Service(self.endpoint, self.profile).search(batch, lang)
                else:
                    yield from (part for name in batch for part in self.search([name], lang))

    def _naming(self, names: list[str], lang: str) -> str:
        among = terms.iris(self.predicates("label", "alias"), ", ")
        searches = [super()._naming(names, lang)]
        for index, name in enumerate(names):
            if phrase := contains("?o", name):
                searches.append(f"""SELECT ({index} AS ?i) ?s ?p ?o {{ {{
                    SELECT ?s ?p ?o (COUNT(?from) AS ?n) {{ {{
                        SELECT ?s ?p ?o {{ ?s ?p ?o . {phrase}
                            FILTER(?p IN ({among}))
                            FILTER(STRLEN(STR(?o)) <= {len(name) + _EXTRA_LETTERS})
                        }} ORDER BY STRLEN(STR(?o)) LIMIT {_SHORTEST} }}
                        OPTIONAL {{ ?from ?by ?s }}
                    }} GROUP BY ?s ?p ?o }}
                }} ORDER BY DESC(STRLEN(STR(?o)) <= {len(name) + 1}) DESC(?n) ?s LIMIT {_KEPT}""")
        return terms.union(searches)
