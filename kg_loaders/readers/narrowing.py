"""Keeps the facts in the languages, and with the predicates, that the user chose."""

from functools import cache

from kg_loaders.facts import Fact, Role
from kg_loaders.prefixes import expand
from kg_loaders.readers.options import ReadOptions


def narrow(facts: list[Fact], options: ReadOptions) -> list[Fact]:
    if options.languages:
        languages = {"", "mul", *(language.strip().lower() for language in options.languages)}

        @cache
        def wanted(tag: str) -> bool:
            language = "" if ":" in tag else tag.removeprefix("@")
            return language in languages or language.partition("-")[0] in languages

        facts = [fact for fact in facts if wanted(fact[4])]
    if options.predicates:
        predicates = set(map(expand, options.predicates))
        narrowed = (Role.EDGE, Role.VALUE)
        facts = [fact for fact in facts if fact[1] not in narrowed or fact[2] in predicates]
    return facts
