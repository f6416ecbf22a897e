"""The parts of Wikidata's JSON that are read. The decoder skips the rest, which is most of it."""

from typing import Any

from msgspec import UNSET, Struct

Empty = tuple[()] | None  # PHP writes an empty object as []


class Term(Struct, gc=False):
    value: str


class Sitelink(Struct, gc=False):
    title: str


class DataValue(Struct, gc=False):
    type: str
    value: Any


class Snak(Struct, gc=False):
    datavalue: DataValue | None = None
    datatype: str | None = None


class Claim(Struct, gc=False):
    mainsnak: Snak
    rank: str = "normal"


class Entity(Struct, gc=False):
    id: str
    labels: dict[str, Term] | Empty = None
    descriptions: dict[str, Term] | Empty = None
    aliases: dict[str, list[Term]] | Empty = None
    claims: dict[str, list[Claim]] | Empty = None
    sitelinks: dict[str, Sitelink] | Empty = None
    redirects: dict[str, str] | None = None
    missing: Any = UNSET
