"""Candidates by meaning, for names that no spelling reaches: "dänischen" lies near "Denmark"."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from tqdm import tqdm
from xxhash import xxh3_64_hexdigest

from kg_loaders.graph import KnowledgeGraph, NameKind
from kg_loaders.home import cache_folder
from kg_loaders.names import key, without_qualifier
from kglink.caching import Memo
from kglink.document import Document, Mention, Option
from kglink.encoders.name_space import NameSpace

ENTITIES = 100_000  # the most prominent: few of the rest go by a name that the graph lacks
_FAMOUS = 8000  # only these names compete with one that a mention spells out
_NEAREST, _BEARERS = 4, 2  # names for a mention, and entities for a name
_LEAST_LIKENESS = 0.45
_MARGIN = 0.15  # names that fit this much worse than the best are left out
_PROMINENCE = 0.03  # likeness that a name loses as its rank grows e-fold
_AT_ONCE = 32  # mentions

Mentions = Sequence[tuple[Document, Mention]]


class Glossary:
    """The labels of a graph's prominent entities, placed in the space of names."""

    def __init__(self, space: NameSpace) -> None:
        self._space = space
        self._indexes: Memo[str, _Index] = Memo(4)

    def __call__(self, mentions: Mentions, kg: KnowledgeGraph) -> None:
        """Adds the entities whose label means what a mention does, or has it as initials."""
        if not mentions:
            return
        [index] = self._indexes.get([kg.version], lambda _: [_Index.of(kg, self._space)])
        places = self._space.mentions(mentions)
        named = np.array([mention.is_named() for _, mention in mentions])
        found = [
            (mention, name, "initials", 0.0)
            for _, mention in mentions
            for name in index.by_initials.get(key(mention.text), [])[:_NEAREST]
        ]
        for rows, count in (np.flatnonzero(named), _FAMOUS), (np.flatnonzero(~named), ENTITIES):
            for row, hits in zip(rows.tolist(), index.nearest(places[rows], count), strict=True):
                found += [(mentions[row][1], name, "meaning", like) for name, like in hits]
        # Through `find`, so that a view of the graph hides here what it hides from all searches.
        bearers = kg.find([name for _, name, _, _ in found], limit=_BEARERS)
        for (mention, _, how, likeness), matches in zip(found, bearers, strict=True):
            whole = {match.iri: match for match in matches if match.kind < NameKind.PART}
            mention.add(Option(match, how, mention.text) for match in whole.values())
            for option in mention.options:
                if option.match.iri in whole:
                    option.likeness = max(option.likeness, likeness)


class _Index:
    def __init__(self, names: list[str], places: np.ndarray) -> None:
        self.names, self.places = names, places
        self._handicaps = _PROMINENCE * np.log(np.arange(len(names), dtype=np.float32) + 100)

    @classmethod
    def of(cls, kg: KnowledgeGraph, space: NameSpace) -> "_Index":
        """One file a graph is cached. When the graph has changed, only new names are placed."""
        name = xxh3_64_hexdigest(ascii((kg.source, space.identity)).encode())
        file = cache_folder() / "glossaries" / f"{name}.safetensors"
        version, names, places = "", list[str](), np.zeros((0, space.width), np.float16)
        with suppress(OSError, SafetensorError):
            arrays = load_file(file)
            version, *names = arrays["names"].tobytes().decode().split("\0")
            places = arrays["places"]
        if version != kg.version:
            version, known = kg.version, dict(zip(names, places, strict=True))
            labels = (without_qualifier(m.name).replace("\0", " ") for m in kg.prominent(ENTITIES))
            names = list(dict.fromkeys(labels))
            new = [name for name in names if name not in known]
            for first in tqdm(range(0, len(new), 5000), "Placing names", disable=None, delay=2):
                run = new[first : first + 5000]
                known.update(zip(run, np.array(space.place(run), np.float16), strict=True))
            places = np.array([known[name] for name in names]).reshape(-1, space.width)
            _save(file, "\0".join([version, *names]), places)
        return cls(names, places.astype(np.float32))

    @cached_property
    def by_initials(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.names[:_FAMOUS]:
            if len(initials := [word[0] for word in name.split() if word[0].isupper()]) > 1:
                names[key("".join(initials))].append(name)
        return names

    def nearest(self, places: np.ndarray, count: int) -> list[list[tuple[str, float]]]:
        """For each place, the nearest of the first `count` names, with their likeness."""
        found = []
        for first in range(0, len(places), _AT_ONCE):
            run = places[first : first + _AT_ONCE]
            for place, rough in zip(run, run @ self.places[:count].T, strict=True):
                close = np.flatnonzero(rough >= _LEAST_LIKENESS)
                likeness = (self.places[close] * place).sum(1)  # which no batch can change
                fits = likeness - self._handicaps[close]
                best = np.argsort(-fits, kind="stable")[:_NEAREST]
                best = best[fits[best] >= fits.max(initial=-1) - _MARGIN]
                found.append([(self.names[close[i]], float(likeness[i])) for i in best])
        return found


def _save(file: Path, names: str, places: np.ndarray) -> None:
    """A cache that cannot be written costs time and nothing else."""
    with suppress(OSError, SafetensorError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=file.parent) as folder:
            draft = Path(folder) / file.name
            save_file({"names": np.frombuffer(names.encode(), np.uint8), "places": places}, draft)
            draft.replace(file)
