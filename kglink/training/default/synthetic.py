"""Samples that need no gold links: they are made from a graph's own names, triples and text."""

import re
import string
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from random import Random
from zlib import crc32

from kg_loaders.graph import Entity
from kg_loaders.names import without_qualifier
from kg_loaders.store import Store
from kglink.evaluation.align import find_name, name_keys
from kglink.roles import role
from kglink.training.default.samples import Kind, Label, Sample
from kglink.training.job import Job
from sampling.neighbours import sample_triples
from sampling.verbalise import readable_names

Piece = str | tuple[str, Entity]  # plain text, or a name and its bearer

_RANKS = 200_000
_SLOT = re.compile(r"\{([PLOWX])\}")
_SENTENCE = re.compile(r".{20,160}?[a-z)]{2}\.(?= |$)")
_CAPITALISED = re.compile(r"\b[A-Z]\w*")


@dataclass(frozen=True)
class Corpus:
    """The graphs to learn from, and the real texts that are linked to them."""

    graphs: Sequence[Store]
    questions: Sequence[Sample]  # and other short texts
    prose: Sequence[Sample]

    def split(self) -> tuple["Corpus", "Corpus"]:
        """For the encoder, and for the rules, which must see it err as it will on new texts."""

        def part(held_out: bool) -> Corpus:
            questions, prose = (
                [s for s in own if (s.complete or crc32(s.group.encode()) % 10 == 0) == held_out]
                for own in (self.questions, self.prose)
            )
            return Corpus(self.graphs, questions, prose)

        return part(False), part(True)

    def invented(self, job: Job, count: int, rng: Random) -> list[Sample]:
        """About `count` for each graph."""
        samples = []
        for kg in self.graphs:
            steps = job.progress(range(count), "Inventing texts")
            samples += Generator(kg, 2 * count + 100, rng).samples(steps, self.questions)
        return samples


def read_templates() -> list[tuple[str, str, str]]:
    """The kind, the language and the text of each."""
    kinds = tomllib.loads(files(__package__).joinpath("templates.toml").read_text("utf-8"))
    return [
        (kind, lang, template.strip())
        for kind, by_lang in kinds.items()
        for lang, templates in by_lang.items()
        for template in re.split(r"[|\n]", templates.strip())
    ]


class Generator:
    """Draws prominent entities about as often as real text names them."""

    def __init__(self, kg: Store, entities: int, rng: Random) -> None:
        self._kg, self._rng = kg, rng
        templates = read_templates()
        self._asking = [(lang, text) for kind, lang, text in templates if kind == "facts"]
        self._templates = [template for template in templates if template[0] != "facts"]
        ranked = kg.prominent(_RANKS)
        low = min(100, len(ranked))  # past these, as many come from each power of ten of the ranks
        ranks = (low * ((low + len(ranked)) / low) ** rng.random() - low for _ in range(entities))
        iris = [ranked[int(rank)].iri for rank in ranks]
        iris += kg.sample(entities // 3, rng.randrange(2**32))
        everyone = [entity for entity in kg.entities(iris) if entity and entity.labels]
        self._pools: dict[tuple[str, str], list[Entity]] = defaultdict(list)
        for entity in [e for e in everyone if not e.label().islower()] or everyone:
            for group in dict.fromkeys(["X", role(kg, entity), *entity.types[:1]]):
                for lang in ("", *entity.labels):
                    self._pools[group, lang].append(entity)

    def samples(self, steps: Iterable[int], questions: Sequence[Sample]) -> list[Sample]:
        """About one a step. Questions whose links are all known serve as further templates."""
        known = [q for q in questions if q.labels and len(q.links) == len(q.labels)]
        known += 2 * [q for q in known if q.lang == "de"]  # for which there is no other real text
        makers: dict[Callable[[], Sample | None], float] = {
            self._templated: 10,
            self._question: 2,
            self._keywords: 2,
            self._cell: 3,
            self._abstract: 1 if known else 5,
            lambda: self._renamed(self._rng.choice(known)): 12 if known else 0,
        }
        made = (self._rng.choices(list(makers), list(makers.values()))[0]() for _ in steps)
        return [sample.recased(self._rng, lower=0.2) for sample in made if sample]

    def _templated(self) -> Sample:
        """A template whose later slots often hold neighbours of the first."""
        rng = self._rng
        kind, lang, template = rng.choice(self._templates)
        pieces: list[Piece] = list(parts := _SLOT.split(template))
        chosen: list[Entity] = []
        familiar = 0.45 if len(parts) > 3 and kind != "questions" else 0.1
        for i in range(1, len(parts), 2):
            near = chosen and rng.random() < 0.7 and self._neighbour(rng.choice(chosen), parts[i])
            chosen.append(near if near and near not in chosen else self._pick(parts[i], lang))
            name = self._name(chosen[-1], lang, familiar)
            if kind == "posts" and rng.random() < 0.1:
                pieces[i - 1], name = f"{parts[i - 1]}#", name.replace(" ", "")
            pieces[i] = name, chosen[-1]
        return self._sample(self._as_post(pieces) if kind == "posts" else pieces, lang)

    def _question(self) -> Sample | None:
        """It names one of an entity's properties, or its class."""
        lang, template = self._rng.choice(self._asking)
        name, entity = self._ambiguous(lang)
        [relations] = self._kg.relations([entity.iri])
        predicates = [r.predicate for r in relations if r.inverse == template.startswith("^")]
        for slot, terms in (("{R}", predicates), ("{T}", entity.types)):
            names = [n for n in readable_names(self._kg, terms, lang).values() if n.count(" ") < 3]
            if slot in template and not names:
                return None
            template = template.replace(slot, self._rng.choice(names or [""]).lower())
        before, _, after = template.lstrip("^").partition("{X}")
        return self._sample([before, (name, entity), after], lang)

    def _keywords(self) -> Sample:
        """A name beside a word or two of what the graph says about it."""
        (name, entity), gap = self._ambiguous(), self._rng.choice([" ", " ", ", ", ", ", " in "])
        pieces: list[Piece] = [(name, entity), gap, self._hint(entity)]
        return self._sample(pieces if self._rng.random() < 0.7 else pieces[::-1], "en")

    def _cell(self) -> Sample:
        """A name alone, or with the rest of its row as context."""
        if count := self._rng.choice([0, 0, 1, 2]):
            name, entity = self._ambiguous()
            hints = (self._hint(entity) for _ in range(count))
            context = ", ".join(hint if isinstance(hint, str) else hint[0] for hint in hints)
            return replace(self._sample([(name, entity)], "en"), context=context)
        entity = self._pick("X")
        lang = self._rng.choice([*entity.labels]) if self._rng.random() < 0.4 else "en"
        return self._sample([(self._name(entity, lang, 0.05), entity)], lang)

    def _abstract(self) -> Sample | None:
        """A sentence of an abstract, linked to the neighbours that it names."""
        entity = self._pick("X")
        about = re.sub(r" \([^)]*\)", "", entity.abstracts.get("en") or entity.description())
        if not (sentence := _SENTENCE.match(about)):
            return None
        text, labels = sentence[0], list[Label]()
        if span := find_name(text, name_keys(entity)):
            labels.append(Label(*span, Kind.NAME))  # with no entity: its own text gives that away
        for other in self._neighbours(entity, 30):
            name, taken = without_qualifier(other.label()), [label[:2] for label in labels]
            if name in text and (span := find_name(text, name_keys(other), taken)):
                labels.append(Label(*span, Kind.NAME, other.iri))
        words = (word.span() for word in _CAPITALISED.finditer(text))
        rest = [Label(*w, Kind.UNKNOWN) for w in words if not any(k.touches(*w) for k in labels)]
        return Sample(self._kg, text, (*labels, *rest), "en") if len(labels) > 1 else None

    def _renamed(self, sample: Sample) -> Sample:
        """The same text about other entities of the same classes."""
        pieces: list[Piece] = []
        position = 0
        for link in sorted(sample.links, key=lambda label: label.start):
            [old] = sample.kg.entities([str(link.iri)])
            group = role(sample.kg, old) if old else "X"
            group = old.types[0] if old and old.types and sample.kg is self._kg else group
            new = self._pick(group, sample.lang)
            if link.kind == Kind.NAME:
                pieces += [sample.text[position : link.start], (self._name(new, sample.lang), new)]
                position = link.end
        return self._sample([*pieces, sample.text[position:]], sample.lang)

    def _pick(self, group: str, lang: str | None = None) -> Entity:
        """An entity of a role or a class, named in the language if enough are."""
        pools = (self._pools.get(key, []) for key in ((group, lang or ""), (group, "")))
        return self._rng.choice(next((p for p in pools if len(p) > 8), self._pools["X", ""]))

    def _neighbours(self, entity: Entity, count: int) -> list[Entity]:
        [triples] = sample_triples(self._kg, [entity.iri], [()], count, self._rng.randrange(1000))
        iris = [s if o == entity.iri else o for s, _, o in triples]
        others = (e for e in self._kg.entities(iris) if e and e.labels and e.iri != entity.iri)
        return [e for e in others if e.iri not in entity.types and not e.label().islower()]

    def _neighbour(self, entity: Entity, wanted: str) -> Entity | None:
        others = self._neighbours(entity, 12)
        return next((other for other in others if wanted in ("X", role(self._kg, other))), None)

    def _name(self, entity: Entity, lang: str | None, familiar: float = 0.08) -> str:
        """Mostly the label. A person goes by one name with the probability `familiar`."""
        rng, label = self._rng, entity.label(lang)
        name = label if rng.random() < 0.15 and ", " in label else without_qualifier(label)
        aliases = [a for a in entity.aliases.get(lang or "en", ()) if not a.islower()]
        own = role(self._kg, entity)
        if len(parts := name.split()) > 1 and own == "P":
            if rng.random() < familiar:
                return parts[0] if rng.random() < 0.35 else parts[-1]
            if rng.random() < 0.01:
                return f"{parts[-1]}, {' '.join(parts[:-1])}"
        if aliases and rng.random() < 0.15:
            return without_qualifier(rng.choice(aliases))
        if len(parts) > 1 and rng.random() < 0.06:
            return reworded(parts, own, rng)
        return mistyped(name, rng) if len(name) > 5 and rng.random() < 0.07 else name

    def _ambiguous(self, lang: str = "en") -> tuple[str, Entity]:
        """Mostly a name and any bearer of it, which only context can tell apart."""
        entity = self._pick("X")
        if self._rng.random() < 0.4:
            return self._name(entity, lang, 0.2), entity
        aliases = entity.aliases.get("en") if self._rng.random() < 0.3 else None
        name = without_qualifier(self._rng.choice(aliases or [entity.label()]))
        iris = [match.iri for match in self._kg.find([name], limit=6)[0]]
        bearers = [e for e in self._kg.entities(iris) if e and (e.types or e.description())]
        return name, self._rng.choice(bearers or [entity])

    def _hint(self, entity: Entity) -> Piece:
        rng = self._rng
        if rng.random() < 0.45 and (other := self._neighbour(entity, "X")):
            return self._name(other, "en"), other
        [triples] = sample_triples(self._kg, [entity.iri], [()], 2, rng.randrange(1000))
        terms = [*entity.types[:1], *(triple.predicate for triple in triples)]
        plain = [w for w in entity.description().split()[:15] if w.islower() and len(w) > 4]
        qualifier = entity.label()[len(without_qualifier(entity.label())) :].strip(" ,()")
        names = [*readable_names(self._kg, terms, "en").values(), *plain]
        hints = [name for name in [*names, *[qualifier] * 3 * qualifier.islower()] if name]
        hints = [name for name in hints if name.count(" ") < 3]
        return rng.choice(hints).lower() if hints else ""

    def _as_post(self, pieces: list[Piece]) -> list[Piece]:
        rng = self._rng
        noise = "".join(rng.choices(string.ascii_letters + string.digits, k=8))
        plain = [text for _, lang, text in self._templates if lang == "en" and "{" not in text]
        words = [word for word in rng.choice(plain).split() if word.isalpha()] or [noise]
        handle = rng.choice(["", "_"]).join(rng.choices(words, k=2)) + rng.choice(["", "7", "89"])
        openings = "", "", f"RT @{handle}: ", f"@{handle} ", f"{rng.choice(plain)} ", "🔥 "
        endings = f" http://t.co/{noise}", f" #{rng.choice(words)}", f" via @{handle}", " :)", " 😂"
        return [rng.choice(openings), *pieces, *rng.sample(endings, rng.randrange(3))]

    def _sample(self, pieces: Iterable[Piece], lang: str | None) -> Sample:
        text, labels = "", []
        for piece in pieces:
            if not isinstance(piece, str):
                piece, entity = piece
                labels.append(Label(len(text), len(text) + len(piece), Kind.NAME, entity.iri))
            text += piece
        return Sample(self._kg, text, tuple(labels), lang)


def varied(sample: Sample, rng: Random, lower: float, familiar: float = 0.15) -> Sample:
    """Real text, now and then with a surname for a full name, with a typo, or as keywords."""
    edits = []
    for link in {k.start: k for k in sample.links if k.kind == Kind.NAME}.values():
        name, draw = sample.text[link.start : link.end], rng.random()
        if any(k.touches(link.start, link.end) for k in sample.labels if k is not link):
            continue
        if draw < 0.015 and len(name) > 5:
            edits.append((link.start, link.end, mistyped(name, rng)))
        elif draw > 1 - familiar and " " in name and name.istitle():
            [entity] = sample.kg.entities([str(link.iri)])
            if entity and role(sample.kg, entity) == "P":
                edits.append((link.start, link.end, name.split()[0 if draw > 0.97 else -1]))
    sample = sample.edited(edits)
    if sample.links and " " in sample.text and rng.random() < 0.06:
        return sample.as_keywords(rng).recased(rng, 0.7)
    return sample.recased(rng, lower)


def misnamed(sample: Sample, rng: Random) -> Sample:
    """One name becomes that of something else, which no typo would make of it."""
    names = [k for k in sample.links if k.kind == Kind.NAME and k.end - k.start > 4]
    if not names or not sample.text[(link := rng.choice(names)).start].isascii():
        return sample
    word = rng.choice([*re.finditer(r"\S+", sample.text[link.start : link.end])])
    new = rng.choice("BCDFGHJKLMNPRSTVWYZ".replace(word[0][0].upper(), ""))
    at = link.start + word.start()
    edited = sample.edited([(at, at + 1, new.lower() if word[0].islower() else new)])
    labels = tuple(k._replace(iri="urn:absent") if k == link else k for k in edited.labels)
    return replace(edited, labels=labels)


def shortened(sample: Sample, rng: Random) -> Iterator[Sample]:
    """For each name of many capitalised words, the text with that name `reworded`."""
    for link in sample.links:
        words = sample.text[link.start : link.end].split()
        if sum(word[0].isupper() for word in words) > 2 and rng.random() < 0.35:
            yield sample.edited([(link.start, link.end, reworded(words, "O", rng))])


def mistyped(name: str, rng: Random) -> str:
    i = rng.randrange(1, len(name) - 2)
    a, b = name[i], name[i + 1]
    return name[:i] + rng.choice([b, b + a, a + a + b, rng.choice("aeiouscn") + b]) + name[i + 2 :]


def reworded(words: list[str], role: str, rng: Random) -> str:
    """With initials, without a small word or the first or last of many, or in another order."""
    large = [word for word in words if word[0].isupper()]
    if len(large) > 2 and role != "P" and rng.random() < 0.4:
        if rng.random() < 0.6:  # "UC Berkeley"
            return f"{''.join(word[0] for word in large[:-1])} {large[-1]}"
        return " ".join(f"{w[:4]}." if len(w) > 7 and w != large[-1] else w for w in words)
    if small := [i for i, word in enumerate(words) if word.islower() or word == "The"]:
        i = rng.choice(small)
        turned = i > 0 and rng.random() < 0.4  # "Hastings Battle"
        return " ".join(words[i + 1 :] + words[:i] if turned else words[:i] + words[i + 1 :])
    if len(words) > 2:
        i = 1 if role == "P" else rng.choice([0, len(words) - 1])
        return " ".join(words[:i] + words[i + 1 :])
    return " ".join(words if role in "PW" else words[::-1])
