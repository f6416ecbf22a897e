"""xLNN-EL's candidates by meaning. Unlike the glossary, it needs no training for its encoder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kg_loaders.graph import KnowledgeGraph, Match, NameKind
from kg_loaders.names import ENGLISH, WORD, key, without_qualifier
from kglink.caching import Memo
from kglink.document import Mention, Option
from kglink.encoders.encoder import Encoder
from kglink.encoders.memo import identity, remembered
from kglink.encoders.pooled import unit

LANDMARKS = 6000  # the most prominent entities: the encoder knows little of the rest
_NEAREST = 4
_LEAST_LIKENESS = 0.7

_Hit = tuple[Match, str, float]  # the landmark, the search that found it, and its likeness


@dataclass(frozen=True)
class _Landmarks:
    matches: list[Match]
    vectors: np.ndarray
    by_initials: dict[str, list[Match]]


class Meanings:
    """Needs an indexed graph."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._landmarks: Memo[str, _Landmarks] = Memo(4)
        self._near: Memo[tuple[str, str], list[_Hit]] = Memo(20_000)
        self._vectors: Memo[str, np.ndarray] = Memo(10_000)

    def nearest(self, mentions: Sequence[Mention], kg: KnowledgeGraph) -> None:
        """Adds prominent entities whose label means what a mention does, or has it as initials."""
        if not mentions:
            return
        version = kg.version
        [landmarks] = self._landmarks.get([version], lambda _: [self._survey(kg)])
        keys = [(version, mention.text) for mention in mentions]
        near = self._near.get(keys, lambda new: self._search([name for _, name in new], landmarks))
        found = [
            (mention, *hit) for mention, hits in zip(mentions, near, strict=True) for hit in hits
        ]
        # Through `find`, so that a view of the graph hides here what it hides from all searches.
        shown = kg.find([landmark.name for _, landmark, _, _ in found])
        for (mention, landmark, how, like), matches in zip(found, shown, strict=True):
            for match in (match for match in matches if match.iri == landmark.iri):
                _offer(mention, match, how, like)

    def translated(self, mentions: Sequence[Mention], kg: KnowledgeGraph) -> None:
        """The graph's labels serve as a dictionary of words. The encoder checks the hits."""
        phrases = [(m, phrase) for m in mentions if (phrase := _word_for_word(m.text, kg))]
        hits = kg.find([phrase for _, phrase in phrases], "words", _NEAREST)
        for (mention, _), matches in zip(phrases, hits, strict=True):
            own, *names = self._read([mention.text, *(match.name for match in matches)])
            for match, name in zip(matches, names, strict=True):
                if (like := float(own @ name)) >= _LEAST_LIKENESS:
                    _offer(mention, match, "meaning", like)

    def _search(self, names: list[str], landmarks: _Landmarks) -> list[list[_Hit]]:
        found = []
        for name, vector in zip(names, self._read(names), strict=True):
            likeness = landmarks.vectors @ vector
            close = np.flatnonzero(likeness >= _LEAST_LIKENESS)
            best = close[np.argsort(-likeness[close], kind="stable")[:_NEAREST]]
            spelt_out = landmarks.by_initials.get(key(name), [])[:_NEAREST]
            hits = [(match, "initials", 0.0) for match in spelt_out]
            found.append(
                hits + [(landmarks.matches[i], "meaning", float(likeness[i])) for i in best]
            )
        return found

    def _survey(self, kg: KnowledgeGraph) -> _Landmarks:
        matches = kg.prominent(LANDMARKS)
        labels = [without_qualifier(match.name) for match in matches]
        by_initials = defaultdict(list)
        for match, label in zip(matches, labels, strict=True):
            if len(initials := [word[0] for word in label.split() if word[0].isupper()]) > 1:
                by_initials[key("".join(initials))].append(match)
        model = f"{identity(self._encoder.name)} {type(self._encoder).__name__} mean"
        vectors = remembered(model, labels, self._encode)
        return _Landmarks(
            matches, vectors.reshape(-1, self._encoder.embeddings.shape[1]), by_initials
        )

    def _read(self, names: list[str]) -> list[np.ndarray]:
        """The encoder knows "Jamaican" better than "jamaican"."""
        cased = [name.title() if name.islower() or name.isupper() else name for name in names]
        return self._vectors.get(cased, self._encode)

    def _encode(self, names: list[str]) -> list[np.ndarray]:
        return [unit(encoding.states.mean(0)) for encoding in self._encoder.encode(names)]


def _offer(mention: Mention, match: Match, how: str, likeness: float) -> None:
    mention.add([Option(match, how, mention.text)])
    option = next(option for option in mention.options if option.match.iri == match.iri)
    option.likeness = max(option.likeness, likeness)


def _word_for_word(name: str, kg: KnowledgeGraph) -> str | None:
    """None unless the name has several words, of which some are foreign to the graph's labels."""
    words = [word for word in WORD.findall(name) if len(word) > 3]
    if not 2 <= len(words) <= 4:
        return None
    labels = []
    for word in words:
        forms = kg.find([word, word[:-1], word[:-2]], limit=1)
        whole = [match for found in forms for match in found if match.kind < NameKind.PART]
        foreign = whole and not whole[0].languages & ENGLISH
        labels.append(without_qualifier(kg.labels([whole[0].iri])[0] or word) if foreign else word)
    return " ".join(labels) if labels != words else None
