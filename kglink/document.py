"""The working state that the pipeline's stages fill in, one after another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kg_loaders.graph import Match, NameKind, Search, Triple
from kg_loaders.names import WORD
from kglink.explanation import Evidence

Span = tuple[int, int]

_NO_EVIDENCE = Evidence()


@dataclass(slots=True)
class Option:
    """A candidate entity of a mention. The scorer sets `score` and `evidence`."""

    match: Match
    how: Search | str = "exact"  # the search that found it
    query: str = ""  # what that search looked for: the mention, or another form of it
    likeness: float = 0.0  # of their meanings, if it was found by meaning
    score: float = 0.0
    evidence: Evidence = _NO_EVIDENCE


@dataclass(slots=True)
class Mention:
    """A span that may name an entity. Mentions may overlap until the best are chosen."""

    text: str
    start: int
    end: int
    probability: float = 1.0  # that the span is a name, whatever the graph holds
    options: list[Option] = field(default_factory=list)
    place: Any = field(default=None, compare=False)  # in the space of names, once it is needed

    def add(self, options: Iterable[Option]) -> None:
        """Each entity stays under the first search that found it."""
        known = {option.match.iri for option in self.options}
        self.options += [option for option in options if option.match.iri not in known]

    def is_named(self) -> bool:
        """Whether the mention is exactly the whole of some entity's name."""
        return any(
            option.how == "exact"
            and option.query == self.text
            and option.match.kind != NameKind.PART
            for option in self.options
        )

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass
class Document:
    """A short text, or one window of a long one. Offsets are into `text`."""

    text: str
    lang: str | None = None
    context: str = ""  # evidence that is not itself linked
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the same, by predicate
    id: str | int | None = None
    given: bool = False  # whether the user marked the mentions
    mentions: list[Mention] = field(default_factory=list)
    triples: Sequence[Triple] = ()  # those that join the candidates, if the scorer looked
    shared: dict[Any, Any] = field(default_factory=dict)  # work done once: an encoder's states

    @cached_property
    def words(self) -> list[Span]:
        return [word.span() for word in WORD.finditer(self.text)]

    @cached_property
    def readable(self) -> str:
        """The text as an encoder reads it best, at the same offsets: not shouted."""
        text = self.text
        if text.isupper() and len(self.words) > 1:
            return "".join(character.lower()[0] for character in text)
        return text

    def mention(self, start: int, end: int, probability: float = 1.0) -> Mention:
        return Mention(self.text[start:end], start, end, probability)

    def rivals(self) -> list[list[Mention]]:
        """For each mention, the others that cannot be linked along with it."""
        others = () if self.given else self.mentions
        return [
            [o for o in others if o.start < m.end and m.start < o.end and o is not m]
            for m in self.mentions
        ]

    def as_written(self, mention: Mention, name: str) -> str:
        """The mention, with the marks after it that end the name too: "C++", "U.S.", "Yahoo!"."""
        if self.given or name[-1:].isalnum():
            return mention.text
        stem = name.rstrip("+#.!)'’")
        marks = name[len(stem) :]
        same_end = stem.casefold().endswith(mention.text[-3:].casefold())
        closes = ")" not in marks or "(" in mention.text
        fits = same_end and closes and self.text.startswith(marks, mention.end)
        return mention.text + marks if fits else mention.text
