"""Finds entities by a value, such as an identifier, through the service's index of literals."""

import re
from collections.abc import Iterator

from kg_loaders.remote import terms
from kg_loaders.remote.endpoint import Endpoint

_DATATYPES = {
    r"-?\d+": ("integer", "decimal", "nonNegativeInteger"),
    r"-?\d+\.\d+": ("decimal", "double"),
    r"\d{4}": ("gYear",),
    r"\d{4}-\d\d-\d\d": ("date",),
    r"\d{4}-\d\d-\d\dT[\d:]{8}Z?": ("dateTime",),
}


def holders(endpoint: Endpoint, predicate: str, texts: list[str]) -> Iterator[dict[str, list[str]]]:
    def pattern(batch: list[str]) -> str:
        return terms.union(
            f"SELECT ({index} AS ?i) ?s {{ ?s {terms.iris([predicate])} {value} }}"
            for index, text in enumerate(batch)
            for value in _forms(text)
        )

    for batch, rows in endpoint.batches("?i ?s", pattern, texts, 20):
        found = {(int(row["i"].value), row["s"].value) for row in rows if "s" in row}
        yield {text: sorted(s for i, s in found if i == index) for index, text in enumerate(batch)}


def _forms(text: str) -> list[str]:
    fitting = (names for shape, names in _DATATYPES.items() if re.fullmatch(shape, text, re.ASCII))
    tags = ["", "@en", "^^xsd:string", *(f"^^xsd:{name}" for names in fitting for name in names)]
    as_iri = [terms.iris([text])] if terms.is_writable(text) else []
    return [terms.literal(text) + tag for tag in tags] + as_iri
