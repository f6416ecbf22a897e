"""Reads Wikidata's JSON: dumps, with one entity a line, and EntityData."""

from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO

import orjson

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract, Fact, Role
from kg_loaders.prefixes import PREFIXES
from kg_loaders.profiles import Profile, Statement
from kg_loaders.profiles.titles import dbpedia_twin, edition_language
from kg_loaders.readers.documents import json_document
from kg_loaders.readers.lines import Lines, cut
from kg_loaders.readers.snaks import snak_value

WD, WDT = PREFIXES["wd"], PREFIXES["wdt"]
_TERMS = (("labels", Role.LABEL), ("descriptions", Role.DESCRIPTION))
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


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
                extract.facts += entity_facts(orjson.loads(line), profile)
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
    kind, facts = entity["id"][0], []
    if kind not in "QP" or "missing" in entity:
        return []
    iri = (WD if kind == "Q" else WDT) + entity["id"]
    if claims := entity.get("claims"):
        facts = profile.facts(_truthy(iri, claims))
        excluded = (iri, Role.EXCLUDED, "", "", "")
        if excluded in facts:
            return [excluded]
    if kind == "P":
        facts.append((iri, Role.VOCABULARY, "", "", ""))
    for key, role in _TERMS:
        if terms := entity.get(key):
            facts += [(iri, role, "", term["value"].strip(), lang) for lang, term in terms.items()]
    if aliases := entity.get("aliases"):
        role = Role.ALIAS
        for lang, terms in aliases.items():
            facts += [(iri, role, "", term["value"].strip(), lang) for term in terms]
    if sitelinks := entity.get("sitelinks"):
        facts.append((iri, Role.SITELINKS, "", str(len(sitelinks)), ""))
        for site, link in sitelinks.items():
            if lang := _site_language(site):
                facts.append((iri, Role.TITLE, "", link["title"].strip(), lang))
        if "enwiki" in sitelinks:
            facts.append(dbpedia_twin(iri, sitelinks["enwiki"]["title"]))
    if merged := entity.get("redirects"):
        facts.append((WD + merged["from"], Role.REDIRECT, "", iri, ""))
    return facts


def _truthy(iri: str, claims: dict[str, Any]) -> Iterator[Statement]:
    for property_id, statements in claims.items():
        predicate = WDT + property_id
        ranks = [statement.get("rank", "normal") for statement in statements]
        best = "preferred" if "preferred" in ranks else "normal"
        for rank, statement in zip(ranks, statements, strict=True):
            if rank == best and (value := snak_value(statement["mainsnak"])):
                yield iri, predicate, *value


@cache
def _site_language(site: str) -> str | None:
    return edition_language(site[:-4].replace("_", "-")) if site.endswith("wiki") else None


def _why(error: Exception) -> str:
    if isinstance(error, orjson.JSONDecodeError):
        return f"not JSON ({error.msg})"
    return f"not a Wikidata entity ({error!r})"
