"""Candidates by meaning, for names that no spelling reaches: "dänischen" is close to "Denmark"."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kg_loaders.graph import KnowledgeGraph, Match
from kg_loaders.names import key, without_qualifier
from kglink.caching import Memo
from kglink.document import Mention, Option
from kglink.encoders.encoder import Encoder
from kglink.encoders.memo import identity, remembered

LANDMARKS = 6000  # the most prominent entities: the encoder knows little of the rest
_NEAREST = 4
_LEAST_LIKENESS = 0.75


@dataclass(frozen=True)
class _Landmarks:
    matches: list[Match]
    vectors: np.ndarray
    by_initials: dict[str, list[Match]]


class Meanings:
    """Finds prominent entities whose label means what a mention does, or has it as initials."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._landmarks: Memo[str, _Landmarks] = Memo(4)
        self._nearest: Memo[tuple[str, str], list[tuple[Match, float]]] = Memo(20_000)

    def __call__(self, mentions: Sequence[Mention], kg: KnowledgeGraph) -> None:
        if not mentions:
            return
        version = kg.version
        [landmarks] = self._landmarks.get([version], lambda _: [self._survey(kg)])
        if not landmarks.matches:
            return
        keys = [(version, _as_label(mention.text)) for mention in mentions]
        found = self._nearest.get(keys, lambda new: self._search([n for _, n in new], landmarks))
        for mention, nearest in zip(mentions, found, strict=True):
            spelt_out = landmarks.by_initials.get(key(mention.text), [])[:_NEAREST]
            mention.add(Option(match, "initials", mention.text) for match in spelt_out)
            mention.add(Option(match, "meaning", mention.text, like) for match, like in nearest)

    def _search(self, names: list[str], landmarks: _Landmarks) -> list[list[tuple[Match, float]]]:
        found = []
        for vector in self._vectors(names):
            likeness = landmarks.vectors @ vector
            close = np.flatnonzero(likeness >= _LEAST_LIKENESS)
            best = close[np.argsort(-likeness[close], kind="stable")[:_NEAREST]]
            found.append([(landmarks.matches[i], float(likeness[i])) for i in best])
        return found

    def _survey(self, kg: KnowledgeGraph) -> _Landmarks:
        matches = kg.prominent(LANDMARKS)
        labels = [without_qualifier(match.name) for match in matches]
        by_initials = defaultdict(list)
        for match, label in zip(matches, labels, strict=True):
            if len(initials := [word[0] for word in label.split() if word[0].isupper()]) > 1:
                by_initials[key("".join(initials))].append(match)
        model = f"{identity(self._encoder.name)} {type(self._encoder).__name__} mean"
        return _Landmarks(matches, remembered(model, labels, self._vectors), dict(by_initials))

    def _vectors(self, names: list[str]) -> list[np.ndarray]:
        means = (encoding.states.mean(0) for encoding in self._encoder.encode(names))
        return [mean / np.linalg.norm(mean) for mean in means]


def _as_label(name: str) -> str:
    """The encoder knows "Jamaican" better than "jamaican"."""
    return name.title() if name.islower() or name.isupper() else name
