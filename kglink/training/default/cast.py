"""Entities to put into invented texts, and the ways in which people write their names."""

from collections import defaultdict
from random import Random

from kg_loaders.graph import Entity, KnowledgeGraph
from kg_loaders.names import without_qualifier
from kg_loaders.prefixes import expand
from kg_loaders.store import Store
from sampling.neighbours import sample_triples

_ROLE_CLASSES = {
    "P": "wd:Q5 dbo:Person schema:Person foaf:Person",
    "O": "wd:Q4830453 wd:Q215380 wd:Q476028 wd:Q12973014 wd:Q3918 wd:Q7278 wd:Q891723 "
    "dbo:Organisation schema:Organization foaf:Organization",
    "W": "wd:Q11424 wd:Q482994 wd:Q7366 wd:Q5398426 wd:Q7725634 wd:Q7889 wd:Q134556 "
    "dbo:Work schema:CreativeWork",
    "L": "wd:Q515 wd:Q6256 wd:Q486972 wd:Q35657 wd:Q4022 wd:Q8502 wd:Q23442 dbo:Place schema:Place",
}
_ROLES = {role: set(map(expand, classes.split())) for role, classes in _ROLE_CLASSES.items()}
_RANKS = 200_000


def by_prominence(kg: KnowledgeGraph, count: int, even: int, rng: Random) -> list[str]:
    """Draws as many entities from each power of ten of the ranks past the first `even`."""
    ranked = kg.prominent(_RANKS)
    low = min(even, len(ranked))
    ranks = (low * ((low + len(ranked)) / low) ** rng.random() - low for _ in range(count))
    return [ranked[int(rank)].iri for rank in ranks]


class Cast:
    """A sample of the graph, in which prominent entities come up about as often as in real text."""

    def __init__(self, kg: Store, size: int, rng: Random) -> None:
        self.kg, self._rng = kg, rng
        iris = by_prominence(kg, size, 100, rng)
        iris += kg.sample(size // 3, rng.randrange(2**32))
        everyone = [entity for entity in kg.entities(iris) if entity and entity.labels]
        self._pools: dict[tuple[str, str], list[Entity]] = defaultdict(list)
        for entity in [e for e in everyone if not e.label().islower()] or everyone:
            for group in {"X", self.role(entity), *entity.types[:1]}:
                for lang in ("", *entity.labels):
                    self._pools[group, lang].append(entity)

    def role(self, entity: Entity) -> str:
        classes = set().union(*self.kg.superclasses(entity.types))
        return next((role for role, own in _ROLES.items() if own & classes), "X")

    def pick(self, group: str, lang: str | None = None) -> Entity:
        """An entity of a role or a class, named in the language if enough are."""
        pools = (self._pools.get(key, []) for key in ((group, lang or ""), (group, "")))
        return self._rng.choice(next((p for p in pools if len(p) > 8), self._pools["X", ""]))

    def neighbour(self, entity: Entity, role: str) -> Entity | None:
        [triples] = sample_triples(self.kg, [entity.iri], [()], 12, self._rng.randrange(1000))
        iris = [s if o == entity.iri else o for s, _, o in triples]
        others = (e for e in self.kg.entities(iris) if e and e.labels and e.iri != entity.iri)
        named = (e for e in others if e.iri not in entity.types and not e.label().islower())
        return next((other for other in named if role in ("X", self.role(other))), None)

    def name(self, entity: Entity, lang: str | None, familiar: float = 0.12) -> str:
        """Mostly the label. A person goes by one name with the probability `familiar`."""
        rng, label = self._rng, entity.label(lang)
        name = label if rng.random() < 0.15 and ", " in label else without_qualifier(label)
        aliases = [a for a in entity.aliases.get(lang or "en", ()) if not a.islower()]
        if len(parts := name.split()) > 1 and self.role(entity) == "P":
            if rng.random() < familiar:
                return parts[0] if rng.random() < 0.35 else parts[-1]
            if rng.random() < 0.01:
                return f"{parts[-1]}, {' '.join(parts[:-1])}"
        if aliases and rng.random() < 0.15:
            return without_qualifier(rng.choice(aliases))
        if len(parts) > 1 and rng.random() < 0.08:
            return _reworded(parts, self.role(entity), rng)
        return _mistyped(name, rng) if len(name) > 6 and rng.random() < 0.05 else name

    def namesake(self, entity: Entity) -> tuple[str, Entity]:
        """One of the entity's names and any bearer of it, which only context can tell apart."""
        aliases = entity.aliases.get("en") if self._rng.random() < 0.3 else None
        name = without_qualifier(self._rng.choice(aliases or [entity.label()]))
        iris = [match.iri for match in self.kg.find([name], limit=6)[0]]
        bearers = [e for e in self.kg.entities(iris) if e and (e.types or e.description())]
        return name, self._rng.choice(bearers or [entity])


def _reworded(words: list[str], role: str, rng: Random) -> str:
    """Without a small word or the first or last of many, or in another order."""
    if small := [i for i, word in enumerate(words) if word.islower() or word == "The"]:
        i = rng.choice(small)
        turned = i > 0 and rng.random() < 0.4  # "Hastings Battle"
        return " ".join(words[i + 1 :] + words[:i] if turned else words[:i] + words[i + 1 :])
    if len(words) > 2:
        i = 1 if role == "P" else rng.choice([0, len(words) - 1])
        return " ".join(words[:i] + words[i + 1 :])
    return " ".join(words if role in "PW" else words[::-1])


def _mistyped(name: str, rng: Random) -> str:
    i = rng.randrange(1, len(name) - 2)
    a, b = name[i], name[i + 1]
    return name[:i] + rng.choice([b, b + a, a + a + b, rng.choice("aeiouscn") + b]) + name[i + 2 :]
