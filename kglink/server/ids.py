"""Ids are IRIs. Clients may also write them short."""

import re

from kg_loaders.prefixes import PREFIXES, expand


def to_iri(name: str) -> str:
    """Reads `wd:Q5`, and the bare `Q5` and `P17` that Wikidata's own service taught its users."""
    if re.fullmatch(r"[QP]\d+", name):
        return PREFIXES["wd" if name[0] == "Q" else "wdt"] + name
    return expand(name)
