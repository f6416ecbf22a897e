"""What can be told from a mention's span, a candidate's name and its prior alone."""

from collections.abc import Iterator
from functools import lru_cache
from math import exp, log

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from kg_loaders.graph import NameKind
from kg_loaders.names import ENGLISH, without_qualifier, words
from kglink.document import Document, Mention, Option
from kglink.mentions.shapes import case_style

SPAN = (
    *("odds", "given", "words", "characters", "whole_text", "capitalised", "cased_text"),
    *("capitals", "digits", "rival_odds", "inside_a_name", "known"),
    *("outer_odds", "inner_odds", "starts_text", "capitalised_words", "capitalised_neighbour"),
)
_SEARCHES = ("exact", "form", "fuzzy", "words", "meaning", "initials")
ROUTE = (
    *(f"by_{search}" for search in _SEARCHES),
    *(f"is_{kind.name.lower()}" for kind in NameKind),
)
SPELLING = (
    *("same_text", "same_letters", "name_in_lower_case", "name_in_capitals", "qualified"),
    *("same_words", "ratio", "length_ratio", "words_of_mention", "words_of_name", "same_last_word"),
    *("edits", "sorted_ratio", "same_start", "other_digits", "name_starts_mention"),
    *("without_first_word", "swapped_words"),
)
MEANING = ("likeness", "in_english", "rest_in_text")
PRIOR = ("ranked", "fame", "fame_lead", "share", "namesakes")
COLUMNS = (*SPAN, *ROUTE, *SPELLING, *MEANING, *PRIOR)

_ROUTES = {
    (search, kind): (*(s == search for s in _SEARCHES), *(k == kind for k in NameKind))
    for search in _SEARCHES
    for kind in NameKind
}
_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_NUMERALS = {"x" * (n // 10) + _UNITS[n % 10]: str(n) for n in range(1, 40)}
_RANKED = log(300)  # a graph whose top prior is smaller says little about prominence
_KIND_DISCOUNTS = (0, 0, 0.08, 0.2)  # on the scale of fame
_ROUTE_DISCOUNT = 0.3


def name_features(document: Document, top_prior: float) -> Iterator[tuple[float, ...]]:
    """A row of COLUMNS for each option of each mention.

    Priors are read as fame, log(prior) / log(top prior), which is the same on any scale of counts.
    """
    cased = case_style(document.text) == "mixed"
    ranked, scale = min(1, log(top_prior) / _RANKED), max(log(top_prior), _RANKED)
    known = {id(mention) for mention in document.mentions if mention.is_named()}
    everything = set(words(f"{document.text} {document.context}"))
    for mention, rivals in zip(document.mentions, document.rivals(), strict=True):
        if not mention.options:
            continue
        own = words(mention.text)
        span = _span(document, mention, len(own), cased, rivals, known)
        around = everything.difference(own)
        searches = [_search(option, mention) for option in mention.options]
        fames = [log(option.match.prior) / scale for option in mention.options]
        claims = [
            fame - _KIND_DISCOUNTS[option.match.kind] - _ROUTE_DISCOUNT * (search != "exact")
            for option, search, fame in zip(mention.options, searches, fames, strict=True)
        ]
        best, second = [*sorted(claims, reverse=True), -0.5][:2]
        total = sum(exp(12 * claim) for claim in claims)
        namesakes = log(1 + searches.count("exact")) / 3
        for option, search, fame, claim in zip(
            mention.options, searches, fames, claims, strict=True
        ):
            match = option.match
            lead = claim - (second if claim == best else best)
            yield (
                *span,
                *_ROUTES[search, match.kind],
                *_spelling(document.as_written(mention, match.name), match.name),
                *(max(0, 3 * option.likeness - 1.2), bool(match.languages & ENGLISH)),
                _rest_in_text(match.name, own, around),
                *(ranked, 2 * fame, 2 * lead, exp(12 * claim) / total, namesakes),
            )


def _span(
    document: Document,
    mention: Mention,
    count: int,
    cased: bool,
    rivals: list[Mention],
    known: set[int],
) -> tuple[float, ...]:
    """`count` is of the mention's words, and `known` has the ids of the mentions that are names."""
    text, start, end = mention.text, mention.start, mention.end
    outer = inner = best_name = 0.0
    inside_a_name = False
    for rival in rivals:
        around = rival.start <= start and end <= rival.end
        outer += around * rival.probability
        inner += (start <= rival.start and rival.end <= end) * rival.probability
        if id(rival) in known:
            best_name, inside_a_name = max(best_name, rival.probability), inside_a_name or around
    return (
        _odds(mention.probability),
        document.given,
        log(max(count, 1)),
        log(len(text)) / 2,
        count == len(document.words),
        cased and mention.start > 0 and text[0].isupper(),
        cased,
        cased and text.isupper(),
        text.isdigit(),
        _odds(best_name),
        inside_a_name,
        id(mention) in known,
        _odds(min(1, outer)),
        _odds(min(1, inner)),
        mention.start == 0 and text[0].isupper() and not document.text.isupper(),
        cased and count > 1 and text[0].isupper() and text.rpartition(" ")[2][:1].isupper(),
        cased and _has_capitalised_neighbour(document.text, mention),
    )


def _has_capitalised_neighbour(text: str, mention: Mention) -> bool:
    """Whether a name may go on to the left, where not just a sentence starts, or to the right."""
    start, _, before = text[: max(0, mention.start - 1)].rpartition(" ")
    after = text[mention.end : mention.end + 2]
    return bool(start and before.istitle() and before.isalpha()) or (
        after[:1] == " " and after.isupper()
    )


@lru_cache(1 << 16)
def _spelling(text: str, name: str) -> tuple[float, ...]:
    text, short = " ".join(text.split()), without_qualifier(name)
    qualified = short != name
    if "(" not in text and "," not in text:
        name = short
    own, its = words(text), words(name)
    cases = text == name, text.casefold() == name.casefold(), name[:1].islower(), name.isupper()
    return *cases, qualified, *(_SAME_WORDS if own == its else _compared(own, its))


def _compared(own: list[str], its: list[str]) -> tuple[float, ...]:
    spelt, named = "".join(own), "".join(its)
    shared = len(set(own) & set(its))
    rests = " ".join([w for w in own if w not in its]), " ".join([w for w in its if w not in own])
    return (
        own == its,
        fuzz.ratio(spelt, named) / 100,
        max(-2, min(2, log((len(named) + 1) / (len(spelt) + 1)))),
        shared / max(len(set(own)), 1),
        shared / max(len(set(its)), 1),
        own[-1:] == its[-1:],
        min(4, OSA.distance(spelt, named)) / 2,
        fuzz.ratio(" ".join(sorted(own)), " ".join(sorted(its))) / 100,
        spelt[:3] == named[:3],
        _numbers(own) != _numbers(its),
        spelt.startswith(named),
        its[1:] == own and len(its[0]) < 4 if its else False,
        1 - fuzz.ratio(*rests) / 100 if all(rests) else 0,
    )


def _numbers(words: list[str]) -> set[str]:
    """Also those of "Henry VIII" and "Rocky II"."""
    return {*filter(str.isdigit, words), *(_NUMERALS[w] for w in words[1:] if w in _NUMERALS)}


_SAME_WORDS = _compared(["any"], ["any"])


def _rest_in_text(name: str, own: list[str], around: set[str]) -> float:
    """The share of the name's further words that stand elsewhere: "Texas" for "Paris, Texas"."""
    if around.isdisjoint(_long_words(name)):
        return 0
    rest = [word for word in _long_words(name) if word not in own]
    return sum(word in around for word in rest) / len(rest)


@lru_cache(1 << 16)
def _long_words(name: str) -> list[str]:
    return [word for word in words(name) if len(word) > 3]


def _search(option: Option, mention: Mention) -> str:
    return "form" if option.how == "exact" and option.query != mention.text else option.how


def _odds(probability: float) -> float:
    return log((probability + 1e-4) / (1.001 - probability)) / 4
