"""Reads Wikidata's JSON: dumps, with one entity a line, and EntityData."""

from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO

import msgspec

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract, Fact, Role
from kg_loaders.prefixes import PREFIXES
from kg_loaders.profiles import Profile, Statement
from kg_loaders.profiles.titles import dbpedia_twin, edition_language
from kg_loaders.readers.documents import json_document
from kg_loaders.readers.entities import Claim, Entity
from kg_loaders.readers.lines import Lines, cut
from kg_loaders.readers.snaks import snak_value

WD, WDT = PREFIXES["wd"], PREFIXES["wdt"]
# Looking up an enum's member takes as long as making a fact.
_LABEL, _TITLE, _ALIAS, _DESCRIPTION = Role.LABEL, Role.TITLE, Role.ALIAS, Role.DESCRIPTION
_SITELINKS, _EXCLUDED = Role.SITELINKS, Role.EXCLUDED
_decode = msgspec.json.Decoder(Entity).decode
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def split_dump(content: BinaryIO, file: str) -> Iterator[Lines]:
    first = last = b""
    for block in cut(content, "wikidata", file):
        first = first or block.data[:100].lstrip()[:1]
        last = block.data[-1000:].rstrip()[-1:] or last
        yield block
    if first == b"[" and last != b"]":
        raise KglinkError(
            f"{file} is cut short: it has no closing ']'. Download it again or, if it is meant "
            "to be a part of a dump, take away its first line, '['."
        )


def read_dump(block: Lines, profile: Profile) -> Extract:
    extract = Extract()
    for number, line in enumerate(block.data.split(b"\n"), block.first):
        if line := line.strip(b"[], \t\r"):
            extract.records += 1
            try:
                extract.facts += _facts(_decode(line), profile)
            except _MALFORMED as error:
                extract.skipped.append(block.fault(number, _why(error)))
    return extract


def read_document(content: BinaryIO, file: str, profile: Profile) -> Extract:
    """Reads an EntityData or wbgetentities reply, one entity, or a list of entities."""
    document = json_document(content, file)
    entities = document.get("entities", [document]) if isinstance(document, dict) else document
    extract = Extract()
    for entity in entities.values() if isinstance(entities, dict) else entities:
        extract.records += 1
        try:
            extract.facts += entity_facts(entity, profile)
        except _MALFORMED as error:
            extract.skipped.append(f"{file}, entity {extract.records}: {_why(error)}")
    return extract


def entity_facts(entity: dict[str, Any], profile: Profile) -> list[Fact]:
    """The facts that Wikidata's truthy RDF has about an entity, and its sitelinks."""
    return _facts(msgspec.convert(entity, Entity), profile)


def _facts(entity: Entity, profile: Profile) -> list[Fact]:
    kind, facts = entity.id[0], []
    if kind not in "QP" or entity.missing is not msgspec.UNSET:
        return []
    iri = (WD if kind == "Q" else WDT) + entity.id
    if entity.claims:
        facts = profile.facts(_truthy(iri, entity.claims))
        if (excluded := (iri, _EXCLUDED, "", "", "")) in facts:
            return [excluded]
    add = facts.append
    if kind == "P":
        add((iri, Role.VOCABULARY, "", "", ""))
    if entity.labels:
        for lang, term in entity.labels.items():
            add((iri, _LABEL, "", term.value.strip(), lang))
    if entity.descriptions:
        for lang, term in entity.descriptions.items():
            add((iri, _DESCRIPTION, "", term.value.strip(), lang))
    if entity.aliases:
        for lang, terms in entity.aliases.items():
            for term in terms:
                add((iri, _ALIAS, "", term.value.strip(), lang))
    if sitelinks := entity.sitelinks:
        add((iri, _SITELINKS, "", str(len(sitelinks)), ""))
        for site, link in sitelinks.items():
            if language := _site_language(site):
                add((iri, _TITLE, "", link.title.strip(), language))
        if "enwiki" in sitelinks:
            add(dbpedia_twin(iri, sitelinks["enwiki"].title))
    if entity.redirects:
        add((WD + entity.redirects["from"], Role.REDIRECT, "", iri, ""))
    return facts


def _truthy(iri: str, claims: dict[str, list[Claim]]) -> Iterator[Statement]:
    for property_id, rivals in claims.items():
        predicate, best = WDT + property_id, "normal"
        for claim in rivals:
            if claim.rank == "preferred":
                best = "preferred"
        for claim in rivals:
            if claim.rank == best and (value := snak_value(claim.mainsnak)):
                yield iri, predicate, value[0], value[1]


@cache
def _site_language(site: str) -> str | None:
    return edition_language(site[:-4].replace("_", "-")) if site.endswith("wiki") else None


def _why(error: Exception) -> str:
    kind = "JSON" if type(error) is msgspec.DecodeError else "a Wikidata entity"
    return f"not {kind} ({error if isinstance(error, ValueError) else repr(error)})"
