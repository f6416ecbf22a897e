"""Names that are linked as if written out: abbreviations that a text defines, and headings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from kg_loaders.names import WORD
from kglink.discourse.changes import referring, with_mentions
from kglink.document import Document, Mention, Span
from kglink.terms import shortens, term_words

_BRACKETS = re.compile(r"\(\s*([^()\n;,]{2,80}?)\s*(?:[;,][^()]{0,40})?\)")
# A library catalogue's heading for a person, with the years of the life.
_HEADING = re.compile(
    r"\s*([^,\d]{2,40}), ([^,\da-z][^,\d]{1,40})(?:, | \()(\d{4})\??[-–] ?(\d{4})?\??\)?\.?\s*"
)
_CLAUSE = re.compile(r"[.;:!?()]\s")
_AROUND = 120  # characters on either side that are read with a long form
_LEAST = 0.25  # the score of a mention that bears a long form out


def definitions(text: str) -> dict[str, Span]:
    """The long form of each short one, from "long form (LF)" or "LF (long form)"."""
    found: dict[str, Span] = {}
    for brackets in _BRACKETS.finditer(text):
        inside, first = brackets[1].strip("\"“”'"), max(0, brackets.start() - 200)
        clause = _CLAUSE.split(before := text[first : brackets.start()])[-1]
        words = [
            w.span()
            for w in WORD.finditer(text, first + len(before) - len(clause), brackets.start())
        ]
        if words and _is_short(inside):
            if long := _long_form(inside, text, words):
                found.setdefault(inside, long)
        elif words and " " in inside:
            short = text[slice(*words[-1])]
            if _is_short(short) and shortens([short.lower()], term_words(inside)):
                found.setdefault(short, brackets.span(1))
    return found


def _is_short(text: str) -> bool:
    capitals = sum(map(str.isupper, text))
    is_code = capitals > 1 or (capitals == 1 and not text[1:].isalpha())
    return len(text) <= 10 and text.count(" ") < 2 and text[:1].isalnum() and is_code


def _long_form(short: str, text: str, words: Sequence[Span]) -> Span | None:
    """The fewest words that have its letters as initials, or else in order, or else in any order.

    The second is the rule of Schwartz and Hearst (2003).
    """
    letters = "".join(filter(str.isalnum, re.sub(r"(?<=[A-Z])s$", "", short).lower()))
    end, starts = words[-1][1], [start for start, _ in reversed(words[-len(letters) - 5 :])]
    forms = [(start, text[start:end].lower()) for start in starts]
    in_order = re.compile(letters[0] + "".join(f"(?>.*?{c})" for c in letters[1:]))
    tests = (
        lambda form: shortens([letters], term_words(form)) and len(form) > len(short),
        lambda form: in_order.match(form) and len(form) > len(short) + 2,
        lambda form: sorted(word[0] for word in WORD.findall(form)) == sorted(letters),
    )
    return next(((start, end) for test in tests for start, form in forms if test(form)), None)


class Expansion(NamedTuple):
    """A text in which a name is written out, and the spans that its mention decides."""

    document: Document
    spans: list[Span]
    long: Span


def expansions(document: Document) -> list[Expansion]:
    if heading := _HEADING.fullmatch(document.text):
        return _in_plain_order(document, heading)
    if "(" not in document.text or not (defined := definitions(text := document.text)):
        return []
    shorts = "|".join(map(re.escape, sorted(defined, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)({shorts})s?(?!\w)")
    spans = [m.span() for m in pattern.finditer(text)]
    if document.given:
        spans = [(mention.start, mention.end) for mention in document.mentions]
    found: dict[str, Expansion] = {}
    for start, end in spans:
        if short := pattern.search(written := text[start:end]):
            first, last = long = defined[short[1]]
            rest = written[: short.start()], written[short.end() :]
            if text[first:last] not in written and written not in found:
                before, after = text[max(0, first - _AROUND) : first], text[last : last + _AROUND]
                name = text[first:last].join(rest)
                span = len(before), len(before) + len(name)
                expanded = Document.marked(before + name + after, [span], lang=document.lang)
                found[written] = Expansion(expanded, [], long)
            if written in found:
                found[written].spans.append((start, end))
    return [*found.values()]


def _in_plain_order(document: Document, heading: re.Match[str]) -> list[Expansion]:
    """The name, with the years as evidence."""
    surname, first_names, *years = heading.groups()
    name, span = f"{first_names} {surname}", (heading.start(1), len(document.text.rstrip()))
    spans = [m.span for m in document.mentions if "," in m.text] if document.given else [span]
    dates = {what: [year] for what, year in zip(("born", "died"), years, strict=True) if year}
    context = ", ".join(filter(None, [document.context, *years]))
    about = {"lang": document.lang, "context": context, "values": {**dates, **document.values}}
    return [Expansion(Document.marked(name, [(0, len(name))], **about), spans, span)]


def expanded(document: Document, read: Sequence[tuple[Expansion, Mention]]) -> Document:
    """`read` has each expansion's mention, with its candidates."""
    ending: dict[int, list[Mention]] = {}
    for mention in document.mentions:
        ending.setdefault(mention.end, []).append(mention)
    new: dict[Span, Mention] = {}
    for expansion, meant in read:
        if not document.given and expansion.long not in expansion.spans:
            ends = (end for _, end in (expansion.long, *expansion.spans))
            meant = _as_found(
                meant, expansion.long, [m for end in ends for m in ending.get(end, ())]
            )
        for start, end in expansion.spans:
            mention = Mention(document.text[start:end], start, end)
            new[start, end] = referring(mention, meant)
    return with_mentions(document, new)


def _as_found(meant: Mention, long: Span, near: Sequence[Mention]) -> Mention:
    """The long form was read as if it were surely a mention. The text must bear that out."""
    iris = [candidate.iri for candidate in meant.candidates[:1]]
    agreeing = [m for m in near if [candidate.iri for candidate in m.candidates[:1]] == iris]
    whole = [m for m in near if (m.start, m.end) == long]
    if found := [m for m in (*whole, *agreeing * (meant.score >= _LEAST)) if m.score >= _LEAST]:
        return replace(max(found[0], meant, key=lambda m: m.score), text=meant.text)
    return Mention(meant.text, *long, max((m.probability for m in whole), default=0))
