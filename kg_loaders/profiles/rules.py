"""The rules of a profile, merged for one scope of subjects."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MEANINGS = {
    "predicates": (
        *("label", "alias", "description", "abstract", "type", "superclass", "same_as"),
        *("redirect", "merged", "sitelinks", "article", "claim", "edge", "value"),
        *("replaced", "label_node", "alias_node", "node_label", "deprecated", "exclude", "ignore"),
    ),
    "classes": ("keep", "exclude", "vocabulary", "class", "ignore"),
    "subjects": ("keep", "exclude", "vocabulary", "ignore"),
}


class Layer(NamedTuple):
    """One part of a profile file. It holds for the subjects that match `iris`, or else for all."""

    iris: str
    predicates: tuple[tuple[str, str], ...]
    classes: tuple[tuple[str, str], ...]
    subjects: tuple[tuple[re.Pattern[str], str], ...]
    rewrite: tuple[tuple[str, str], ...]


class Meanings(dict[str, str]):
    """Looks an IRI up by itself, else by the longest `prefix*` that it has."""

    def __init__(self, pairs: Iterable[tuple[str, str]], otherwise: str) -> None:
        super().__init__(pairs)
        self._prefixes = sorted((iri[:-1] for iri in self if iri.endswith("*")), reverse=True)
        self._otherwise = otherwise

    def __missing__(self, iri: str) -> str:
        prefix = next(filter(iri.startswith, self._prefixes), None)
        meaning = self._otherwise if prefix is None else self[prefix + "*"]
        if len(self) < 100_000:
            self[iri] = meaning
        return meaning


class Rules:
    """Layers, of which the later overrule the earlier."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.predicates = Meanings((pair for layer in layers for pair in layer.predicates), "edge")
        self.classes = Meanings((pair for layer in layers for pair in layer.classes), "keep")
        self._subjects = [pair for layer in reversed(layers) for pair in layer.subjects]
        self._rewrites = dict(pair for layer in layers for pair in layer.rewrite)
        self._rewritten = tuple(self._rewrites)

    def subject(self, iri: str) -> str:
        """What becomes of a subject, by the look of its IRI."""
        for pattern, meaning in self._subjects:
            if pattern.match(iri):
                return meaning
        return "keep"

    def rewrite(self, iri: str) -> str:
        if iri.startswith(self._rewritten):
            for old, new in reversed(self._rewrites.items()):
                if iri.startswith(old):
                    iri = new + iri[len(old) :]
        return iri
