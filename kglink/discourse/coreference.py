"""A surname, a first name, a short form or an acronym refers back to the fuller name."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache

from kg_loaders.graph import KnowledgeGraph
from kg_loaders.names import key, without_qualifier, words
from kglink.decoding import NAME, names_of
from kglink.discourse.changes import referring, with_mentions
from kglink.document import Document, Mention, Span
from kglink.roles import roles

_DOUBTFUL, _LINKED, _SURE = 0.3, 0.4, 0.85  # scores
_NEAREST = 10  # names on either side that may be meant
_LONGEST = 8  # words of a name that is sought elsewhere in the text
_PERSONAL = re.compile(r"[^\W\d_]+\.?(?:[ '’-]+[^\W\d_]+\.?){1,3}")
_TITLE = re.compile(
    r"\A(?:(?:Mrs?|Ms|Miss|Dr|Prof|Professor|Sir|Dame|President|Sen|Senator|Rep|Gov|Governor|Judge"
    r"|Gen|General|Rev|Herr|Frau|Mme|Monsieur|Madame|Sra?|Señora?|Signora?)\.? )+(?=\w)"
)
_ENDING = re.compile(r"(?<=[а-я]{3})(?:[аеиоуыюя][мйх]?|ого|ому)$")  # Russian names are declined


Index = dict[tuple[str, ...], list[Mention]]  # names, from left to right, by some of their words


def resolved(document: Document, kg: KnowledgeGraph) -> Document:
    names = [m if document.given else _untitled(m) for m in names_of(document, _LINKED)]
    fuller, same = _indexed([name for name in names if not name.antecedent])
    if not document.given:
        names += [*_passed_over(document, names, fuller | same)]
    iris = [*{m.candidates[0].iri: None for m in names if m.candidates}]
    role = dict(zip(iris, roles(kg, iris), strict=True))
    new: dict[Span, Mention] = {}
    for mention in sorted(names, key=lambda m: (-len(m.text), m.start)):
        near = (m for index in (fuller, same) for m in _nearest(index, mention))
        meant = (m for m in near if _refers(mention, new.get(m.span, m), role))
        if not mention.antecedent and (antecedent := next(meant, None)):
            new[mention.span] = referring(mention, new.get(antecedent.span, antecedent))
    return with_mentions(document, new)


def _untitled(name: Mention) -> Mention:
    if name.score >= _LINKED or not (title := _TITLE.match(name.text)):
        return name
    return Mention(name.text[title.end() :], name.start + title.end(), name.end, name.probability)


@lru_cache(1 << 14)
def _form(text: str) -> tuple[str, ...]:
    return tuple(_ENDING.sub("", word) for word in words(_TITLE.sub("", text)))


def _indexed(names: Sequence[Mention]) -> tuple[Index, Index]:
    """By their first words, their last words and their initials; and by all their words."""
    fuller: Index = {}
    same: Index = {}
    for name in sorted(names, key=lambda mention: mention.start):
        own = _form(name.text)[:_LONGEST]
        forms = {part for i in range(1, len(own)) for part in (own[:i], own[i:])}
        initials = "".join(word[0] for word in name.text.split() if word[0].isupper())
        for form in forms | ({(key(initials),)} if len(initials) > 2 else set()):
            fuller.setdefault(form, []).append(name)
        same.setdefault(own, []).append(name)
    return fuller, same


def _passed_over(document: Document, names: Sequence[Mention], index: Index) -> Iterator[Mention]:
    """Runs of words outside all names that begin with a capital, and are written so in a name."""
    text, taken = document.text, bytearray(len(document.text))
    for name in names:
        taken[name.start : name.end] = b"\1" * len(name.text)
    for i, (start, _) in enumerate(document.words):
        for _, end in reversed(document.words[i : i + _LONGEST]) if text[start].isupper() else ():
            named = index.get(_form(written := text[start:end]), ())[:20]
            if any(written in m.text for m in named) and not any(taken[start:end]):
                taken[start:end] = b"\1" * len(written)
                yield Mention(written, start, end, 0.0)


def _nearest(index: Index, mention: Mention) -> list[Mention]:
    """The few before it, the latest first, and then the next, which a headline may precede."""
    names = index.get(_form(mention.text), [])
    at = bisect_left(names, mention.start, key=lambda name: name.start)
    return [*reversed(names[max(0, at - _NEAREST) : at]), *names[at : at + _NEAREST]]


def _refers(mention: Mention, antecedent: Mention, role: dict[str, str]) -> bool:
    """`role` tells people ("P") and places ("L") from the rest."""
    meant, best = (m.candidates[0].iri if m.candidates else "" for m in (antecedent, mention))
    short, long, score = _form(mention.text), _form(antecedent.text), mention.score
    is_name, is_end = mention.probability >= NAME, short == long[-len(short) :]
    if short == long:
        return antecedent.score >= _SURE and not is_name and mention.text[1:] in antecedent.text
    if mention.text.islower() and not antecedent.text.islower():
        return False
    if antecedent.score < _LINKED:  # perhaps of someone unknown
        is_personal = bool(_PERSONAL.fullmatch(antecedent.text)) and antecedent.text.istitle()
        unsure = is_end and len(long) < 4 and score < (_LINKED if role.get(best) == "L" else _SURE)
        return is_personal and len(short) == 1 and (role.get(best) == "P" or unsure)
    if role.get(meant) == "P":
        label = _form(without_qualifier(antecedent.candidates[0].label))
        ends = label[:1] * is_name + label[-1:] + long[-1:] * antecedent.text[0].isupper()
        return short[-1] in ends and (role.get(best) == "P" or score < _SURE + 0.1 * is_end)
    if short[0] not in long:  # its initials
        return mention.text.isupper()
    fits = not is_end or any(candidate.iri == meant for candidate in mention.candidates)
    return fits and is_name and role.get(meant) != "L" and score < _DOUBTFUL
