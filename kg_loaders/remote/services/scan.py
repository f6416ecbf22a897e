"""A SPARQL 1.1 service so small that it can read through all its names for each batch."""

from collections import defaultdict
from functools import cache

from kg_loaders.names import key, words
from kg_loaders.remote import terms
from kg_loaders.remote.results import Row
from kg_loaders.remote.services.plain import Hit, Service, shortened

# Spelt out, since `\W` differs between servers and can outgrow their limits on an expression.
_GAP = r"[ -/:-@\[-`{-~¡¿·‐–—‘’“”«»・（）" + "\u0300-\u036f\u0591-\u05bd\u064b-\u065f]*"
_EDGE = "[ -/（，]"
_LETTERS = 40  # of a name; the rest is compared here


class Scanned(Service):
    """Finds a name in any case, with or without accents and punctuation, and within longer ones."""

    names_a_query = 15

    def search_key(self, name: str, lang: str) -> str:
        return name.lower()

    def _naming(self, names: list[str], lang: str) -> str:
        predicates = terms.iris(self.predicates("label", "alias"))
        tests = " || ".join(f"REGEX(?lower, {terms.literal(_expression(name))})" for name in names)
        whole = ", ".join(terms.literal(text) for name in names for text in _whole(name))
        # An expression that the server cannot run must not read as "no such name".
        return f"""VALUES ?p {{ {predicates} }} ?s ?p ?o
            BIND(LCASE(STR(?o)) AS ?lower) FILTER(?lower IN ({whole}) || COALESCE({tests}, true))"""

    def _attributed(self, names: list[str], rows: list[Row]) -> dict[str, list[Hit]]:
        wanted: dict[str, set[Hit]] = {key(name): set() for name in names}
        by_name = defaultdict(set)
        for hit in self._hits(rows):
            by_name[hit.name.lower()].add(hit)
            parts = words(hit.name)[:_LETTERS]
            for first in range(len(parts)):
                run = ""
                for part in parts[first:]:
                    if (run := run + part) in wanted:
                        wanted[run].add(hit)
        return {n: sorted(wanted[key(n)].union(*(by_name[t] for t in _whole(n)))) for n in names}


def _whole(name: str) -> list[str]:
    return [name.lower(), *shortened(name.lower())]


def _expression(name: str) -> str:
    """A regular expression for the lower-case spellings of a name. It holds only letters."""
    variants, letters = _variants(), key(name)
    parts, place = [], 0
    while place < min(len(letters), _LETTERS):
        pair = letters[place : place + 2]
        step = pair if pair in variants else pair[0]
        single = _GAP.join(f"[{letter}{variants.get(letter, '')}]" for letter in step)
        parts.append(f"({single}|[{variants[step]}])" if len(step) > 1 else single)
        place += len(step)
    end = "" if place < len(letters) else f"{_GAP}($|{_EDGE})"
    return f"(^|{_EDGE}){_GAP}{_GAP.join(parts)}{end}"


@cache
def _variants() -> dict[str, str]:
    """The Latin, Greek, Cyrillic and Arabic letters that `key` turns into each letter or pair."""
    found: dict[str, str] = defaultdict(str)
    blocks = range(0xDF, 0x250), range(0x390, 0x460), range(0x622, 0x627), range(0x1EA0, 0x1EFA)
    for letter in (chr(code) for block in blocks for code in block):
        if letter.isalpha() and letter == letter.lower() and key(letter) != letter:
            found[key(letter)] += letter
    return dict(found)
