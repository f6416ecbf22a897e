"""A text to link, and its mentions, as users and their own features see them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import regex
from sentencex import get_sentence_boundaries

from kg_loaders.graph import Triple
from kg_loaders.names import WORD
from kglink.results import Candidate

Span = tuple[int, int]

_WORD = regex.compile(
    rf"(?![\p{{M}}\u200c\u200d])(?:{WORD.pattern})"
)  # marks and joiners end an emoji
_INNER_STOP = re.compile(r"[.!?\n]\S*\s+\S|[。！？].")
_INITIAL = re.compile(r"\b(\w|\d\d)\. $")  # or an ordinal, in any language
_UNQUOTED = str.maketrans(dict.fromkeys('"“”„«»‘’()', " "))


@dataclass(frozen=True, slots=True)
class Mention:
    """A span that may name an entity."""

    text: str
    start: int
    end: int
    probability: float = 1.0  # that the span is a name, whatever the graph holds
    candidates: tuple[Candidate, ...] = ()  # the best first
    linkable: float = 0.0  # the probability that any candidate is right
    antecedent: str = ""  # the name elsewhere in the text that it stands for, if any

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def score(self) -> float:
        return self.candidates[0].score if self.candidates else 0.0


@dataclass(frozen=True)
class Document:
    """A short text, or one window of a long one. Offsets are into `text`."""

    text: str
    lang: str | None = None
    context: str = ""  # evidence that is not itself linked
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the same, by predicate
    id: str | int | None = None
    given: bool = False  # whether the user marked the mentions
    mentions: tuple[Mention, ...] = ()  # those, or all that `Linker.read` weighed
    triples: tuple[Triple, ...] = ()  # those that join their candidates, if the ranker looked

    @classmethod
    def marked(cls, text: str, spans: Sequence[Span], **fields: Any) -> "Document":
        mentions = tuple(Mention(text[start:end], start, end) for start, end in spans)
        return cls(text, given=True, mentions=mentions, **fields)

    @cached_property
    def words(self) -> list[Span]:
        return [
            word.span() for word in (WORD if self.text.isascii() else _WORD).finditer(self.text)
        ]

    @cached_property
    def sentence_starts(self) -> list[int]:
        """Of all but the first. Quoted sentences count too."""
        if not _INNER_STOP.search(self.text):
            return []
        sentences = get_sentence_boundaries("en", self.text.translate(_UNQUOTED))
        starts = (sentence["start_index"] for sentence in sentences[1:])
        return [at for at in starts if not _INITIAL.search(self.text, max(0, at - 5), at)]

    @cached_property
    def readable(self) -> str:
        """The text as an encoder reads it best, at the same offsets: not shouted."""
        return lower(self.text) if self.text.isupper() and len(self.words) > 1 else self.text

    def as_written(self, start: int, end: int, name: str) -> str:
        """The span, with the marks after it that end the name too: "C++", "U.S.", "Yahoo!"."""
        text = self.text[start:end]
        if self.given or name[-1:].isalnum():
            return text
        stem = name.rstrip("+#.!)'’-−")
        marks = name[len(stem) :]
        same_end = stem.casefold().endswith(text[-3:].casefold())
        is_hyphen = marks.endswith("-") and self.text[end + len(marks) :][:1].isalnum()
        closes = (")" not in marks or "(" in text) and not is_hyphen
        return text + marks if same_end and closes and self.text.startswith(marks, end) else text


def case_style(text: str) -> str:
    """What a capital can tell in this text."""
    if text.isupper() or text.islower() or text.lower() == text:
        return "upper" if text.isupper() else "uncased"
    if text[1:].islower():
        return "sentence"
    initials = [word[0] for word in text.split() if word[0].isalpha()]
    return "title" if len(initials) > 3 and "".join(initials).isupper() else "mixed"


def lower(text: str) -> str:
    """In lower case, at the same offsets."""
    return "".join(character.lower()[0] for character in text)
