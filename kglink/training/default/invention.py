"""Lessons that need no gold links: they are made from the graph's own names, triples and text."""

import re
import string
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib.resources import files
from random import Random

from kg_loaders.graph import Entity
from kg_loaders.names import without_qualifier
from kglink.evaluation.gold import GoldLink
from kglink.training.align import find_name, name_keys
from kglink.training.default.cast import Cast
from kglink.training.default.lessons import Lesson, capitalised_outside, spans_of, touches
from sampling.neighbours import sample_triples
from sampling.verbalise import readable_names

Piece = str | tuple[str, Entity]  # plain text, or a name and its bearer

_SLOT = re.compile(r"\{([PLOWX])\}")
# Capitalised words between small ones, where nothing suggests that the name goes on.
_CAPITALISED = re.compile(
    r"(?<=[a-z,] )(?<! of )(?<! an )(?<! a )[A-Z][a-z]+(?: [A-Z][a-z]+)+(?=[,.]| (?!of )[a-z]{2})"
)
_SENTENCE = re.compile(r".{20,160}?[a-z)]{2}\.(?= |$)")


class Inventor:
    def __init__(self, cast: Cast, rng: Random, allowed: Callable[[str], bool]) -> None:
        """`allowed` chooses the frames, so that some can be kept for other lessons."""
        self._cast, self._kg, self._rng = cast, cast.kg, rng
        kinds = tomllib.loads(files(__package__).joinpath("templates.toml").read_text("utf-8"))
        self._asking = [
            (lang, frame) for lang, frames in kinds.pop("facts").items() for frame in _split(frames)
        ]
        self._frames = [
            (kind, lang, frame)
            for kind, by_lang in kinds.items()
            for lang, frames in by_lang.items()
            for frame in filter(allowed, _split(frames))
        ]

    def lessons(self, steps: Iterable[int], gold: Sequence[Lesson]) -> list[Lesson]:
        """About one lesson a step. Gold lessons serve as further frames."""
        sure = [g for g in gold if not g.unsure and g.links and len(g.spans) == len(g.links)]
        makers: dict[Callable[[], Lesson | None], float] = {
            self.framed: 11,
            self.asking: 3,
            self.keywords: 2,
            self.cell: 2,
            self.abstract: 5,
            lambda: self.recast(self._rng.choice(sure)): 6 if sure else 0,
        }
        made = (self._rng.choices(list(makers), list(makers.values()))[0]() for _ in steps)
        return [lesson.recased(self._rng, lower=0.25) for lesson in made if lesson]

    def framed(self) -> Lesson:
        """A frame whose later slots often hold neighbours of the first."""
        rng, cast = self._rng, self._cast
        kind, lang, frame = rng.choice(self._frames)
        pieces: list[Piece] = list(parts := _SLOT.split(frame))
        chosen: list[Entity] = []
        familiar = 0.45 if len(parts) > 3 and kind != "questions" else 0.1
        for i in range(1, len(parts), 2):
            related = chosen and rng.random() < 0.8 and cast.neighbour(rng.choice(chosen), parts[i])
            chosen.append(
                related if related and related not in chosen else cast.pick(parts[i], lang)
            )
            name = cast.name(chosen[-1], lang, familiar)
            if kind == "posts" and rng.random() < 0.1:
                pieces[i - 1], name = f"{parts[i - 1]}#", name.replace(" ", "")
            pieces[i] = name, chosen[-1]
        return self._lesson(self._as_post(pieces) if kind == "posts" else pieces, lang)

    def asking(self) -> Lesson | None:
        """A question that names one of an entity's properties, or its class."""
        lang, frame = self._rng.choice(self._asking)
        name, entity = self._vague(lang)
        [relations] = self._kg.relations([entity.iri])
        predicates = [r.predicate for r in relations if r.inverse == frame.startswith("^")]
        for slot, terms in (("{R}", predicates), ("{T}", entity.types)):
            names = [n for n in readable_names(self._kg, terms, lang).values() if n.count(" ") < 3]
            if slot in frame and not names:
                return None
            frame = frame.replace(slot, self._rng.choice(names or [""]))
        before, _, after = frame.lstrip("^").partition("{X}")
        return self._lesson([before, (name, entity), after], lang)

    def keywords(self) -> Lesson:
        """A name beside a word or two of what the graph says about it."""
        (name, entity), gap = self._vague(), self._rng.choice([" ", " ", ", ", " and ", " in "])
        pieces: list[Piece] = [(name, entity), gap, self._hint(entity)]
        return self._lesson(pieces if self._rng.random() < 0.7 else pieces[::-1], "en")

    def cell(self) -> Lesson:
        """A name alone, or with the rest of its row as context."""
        if count := self._rng.randrange(3):
            name, entity = self._vague()
            hints = (self._hint(entity) for _ in range(count))
            context = ", ".join(hint if isinstance(hint, str) else hint[0] for hint in hints)
            return replace(self._lesson([(name, entity)], "en"), context=context)
        entity = self._cast.pick("X")
        lang = self._rng.choice([*entity.labels]) if self._rng.random() < 0.3 else "en"
        return self._lesson([(self._cast.name(entity, lang, 0.05), entity)], lang)

    def abstract(self) -> Lesson | None:
        """A sentence of an abstract, linked to the neighbours that it names."""
        entity = self._cast.pick("X")
        about = re.sub(r" \([^)]*\)", "", entity.abstracts.get("en") or entity.description())
        if not (sentence := _SENTENCE.match(about)):
            return None
        text = sentence[0]
        own = [span] if (span := find_name(text, name_keys(entity))) else []
        [triples] = sample_triples(self._kg, [entity.iri], [()], 30)
        links: list[GoldLink] = []
        for other in self._kg.entities([s if o == entity.iri else o for s, _, o in triples]):
            name = without_qualifier(other.label()) if other else ""
            if not (other and name[:1].isupper() and name in text):
                continue
            if span := find_name(text, name_keys(other), [*own, *spans_of(links)]):
                links.append(GoldLink(other.iri, *span))
        unsure = ((0, 1), *own, *capitalised_outside(text, spans_of(links)))
        runs = (run.span() for run in _CAPITALISED.finditer(text))
        names = (*own, *(run for run in runs if not touches(run, [*own, *spans_of(links)])))
        return Lesson(self._kg, text, tuple(links), "en", unsure, names) if links else None

    def recast(self, lesson: Lesson) -> Lesson:
        """A gold lesson about other entities of the same classes."""
        links = sorted(zip(lesson.spans, lesson.links, strict=True), key=lambda pair: pair[0])
        pieces: list[Piece] = []
        position = 0
        for (start, end), link in links:
            [old] = self._kg.entities([link.iri])
            new = self._cast.pick(old.types[0] if old and old.types else "X", lesson.lang)
            pieces += [lesson.text[position:start], (self._cast.name(new, lesson.lang, 0.05), new)]
            position = end
        return self._lesson([*pieces, lesson.text[position:]], lesson.lang)

    def _vague(self, lang: str = "en") -> tuple[str, Entity]:
        entity = self._cast.pick("X")
        if self._rng.random() < 0.6:
            return self._cast.namesake(entity)
        return self._cast.name(entity, lang, 0.2), entity

    def _hint(self, entity: Entity) -> Piece:
        rng = self._rng
        if rng.random() < 0.4 and (other := self._cast.neighbour(entity, "X")):
            return self._cast.name(other, "en"), other
        [triples] = sample_triples(self._kg, [entity.iri], [()], 2, rng.randrange(1000))
        terms = [*entity.types[:1], *(triple.predicate for triple in triples)]
        plain = [w for w in entity.description().split()[:15] if w.islower() and len(w) > 4]
        qualifier = entity.label()[len(without_qualifier(entity.label())) :].strip(" ,()")
        names = [*readable_names(self._kg, terms, "en").values(), *plain, *[qualifier] * 3]
        hints = [name for name in names if name and name.count(" ") < 3]
        return rng.choice(hints).lower() if hints else ""

    def _as_post(self, pieces: list[Piece]) -> list[Piece]:
        rng = self._rng
        noise = "".join(rng.choices(string.ascii_letters + string.digits, k=8))
        plain = [frame for _, lang, frame in self._frames if lang == "en" and "{" not in frame]
        words = [word for word in rng.choice(plain).split() if word.isalpha()] or [noise]
        handle = rng.choice(["", "_"]).join(rng.choices(words, k=2)) + rng.choice(["", "7", "89"])
        opening = rng.choice(
            ["", "", f"RT @{handle}: ", f"@{handle} ", f"{rng.choice(plain)} ", "🔥 "]
        )
        endings = f" http://t.co/{noise}", f" #{rng.choice(words)}", f" via @{handle}", " :)", " 🎉"
        return [opening, *pieces, *rng.sample(endings, rng.randrange(3))]

    def _lesson(self, pieces: Iterable[Piece], lang: str | None) -> Lesson:
        text, links = "", []
        for piece in pieces:
            if not isinstance(piece, str):
                piece, entity = piece
                links.append(GoldLink(entity.iri, len(text), len(text) + len(piece)))
            text += piece
        return Lesson(self._kg, text, tuple(links), lang)


def _split(frames: str) -> list[str]:
    return [frame.strip() for frame in re.split(r"[|\n]", frames.strip())]
