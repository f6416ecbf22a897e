"""An index of all the names of a thesaurus, an ontology or a catalogue, and search in it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm
from xxhash import xxh3_64_intdigest

from kg_loaders.graph import Entity, KnowledgeGraph, NameKind
from kg_loaders.prefixes import expand
from kglink.arrays import group_sums, join, numbered, objects, ranges
from kglink.batch import Batch, Candidates, Hit
from kglink.cache import MemoryCache, stored_arrays
from kglink.candidates.dense import NameEmbeddings, VectorIndex
from kglink.roles import roles
from kglink.terms import plain, stem, term_words

MOST_ENTITIES = 500_000
_FORMAT = 1
_SAMPLE = 300  # entities that tell what kind of graph it is
_CONCEPT = expand("skos:Concept")
_TERM_LIKE = re.compile(r"[a-zß-ÿа-я]|\w+( [a-zß-ÿа-я]+)+$|(\S+ ){4}|.*\b(\w*[A-Z]-?\d\d|\d+[A-Z])")
_SHORTENED = re.compile(r"[A-Z]{2}|\w\.")
_NUMBER = re.compile(r"\d\d")
_BRACKETED = re.compile(r" \([^()]*\)$")
_GRAM_ROWS = 262_139
_COMMON = 0.05  # an n-gram that more of a large graph's names have is left out
_NAMES, _ENTITIES = 60, 10  # that each way of searching finds, and keeps
_PROBES = 6
_MOST_WORDS, _DESCRIPTION = 40, 400  # the words of a mention, and the characters, that are read
_MOST_SYNONYMS = 12  # words that can take one place in an entity's names

_kinds: MemoryCache[str, tuple[bool, bool]] = MemoryCache(64)
_vocabularies: MemoryCache[tuple[str, str], "Vocabulary"] = MemoryCache(4)


def fits(kg: KnowledgeGraph) -> bool:
    """Whether the graph is a store that is small enough for the index."""
    return hasattr(kg, "snapshot") and kg.snapshot().size <= MOST_ENTITIES


def is_term(label: str) -> bool:
    """Whether it is in lower case, at least after its first word, or long, or has a code."""
    return bool(_TERM_LIKE.match(label[:99]))


def is_vocabulary(kg: Any, presumed: bool = False) -> bool:
    """Whether most of its entities are concepts or products, which have terms and not names.

    If that is `presumed`, it is enough that none is known to be a person or a place.
    """

    def judge(_: object) -> list[tuple[bool, bool]]:
        entities = kg.entities(iris := kg.sample(_SAMPLE))
        terms = (
            _CONCEPT in entity.types or is_term(entity.label()) or len(above) > 1
            for entity, above in zip(entities, kg.superclasses(iris), strict=True)
        )
        return [(2 * sum(terms) > len(iris), not {"P", "L"} & {*roles(kg, iris)})]

    if not fits(kg):
        return False
    [(has_terms, may_have)] = _kinds.get([kg.version], judge)
    return has_terms or (presumed and may_have)


def bag(stems: Iterable[str]) -> int:
    """A hash of a name's stems that does not depend on their order."""
    return sum(map(stem_hash, stems))


def stem_hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) >> 16 if text else 0


class NoMeaning:
    """The embeddings of a ranker without an encoder."""

    digest, width = "none", 1

    def names(self, texts: Sequence[str]) -> np.ndarray:
        return np.zeros((len(texts), 1), np.float32)


class Query(NamedTuple):
    """A mention as the index reads it."""

    words: list[str]
    is_shortened: bool  # whether it looks so: "CHU Lille", "Univ. of Oslo"
    vector: np.ndarray
    shared: np.ndarray  # for each name, the weight of the n-grams that both have
    weight: float  # of all its n-grams


class Vocabulary:
    """Names are numbered by entity, and words in the order of their first use."""

    def __init__(self, arrays: Mapping[str, np.ndarray], embeddings: NameEmbeddings) -> None:
        self.embeddings, self.dense = embeddings, VectorIndex(arrays)
        iris, words = (arrays[name].tobytes().decode().split("\0") for name in ("iris", "words"))
        self.iris, self.words = objects(iris), objects(words)
        self.entity_numbers = {iri: number for number, iri in enumerate(iris)}
        self.stem_numbers = {
            text: number
            for number, text in enumerate(arrays["stems"].tobytes().decode().split("\0"))
        }
        self.entity, self.is_label = arrays["entity"], arrays["is_label"]  # of each name
        self.first_name = self.entity.searchsorted(np.arange(len(iris) + 1))
        self.name_words, self.first_word = arrays["name_words"], arrays["first_word"]
        self.stem, self.word_vectors = arrays["stem"], arrays["word_vectors"]  # of each word
        self.idf = arrays["idf"]  # of each stem, from 0 to 1
        self.synonyms, self.synonymy = arrays["synonyms"], arrays["synonymy"]
        self.bags, self.weights = arrays["bags"], arrays["weights"]  # of each name
        self._gram_weights, self._postings = arrays["gram_weights"], arrays["postings"]
        self._first_posting, self._described = arrays["first_posting"], arrays["described"]
        self._inverse_norms = self.weights.clip(1e-9) ** -0.5

    @classmethod
    def open(cls, kg: Any, embeddings: NameEmbeddings, keep: bool = True) -> "Vocabulary":
        """It is built on first use, and unless the graph is a passing one, kept on disk."""

        def load(keys: list[tuple[str, str]]) -> list[Vocabulary]:
            build = partial(_build, kg, embeddings)
            return [cls(stored_arrays(*keys[0], build) if keep else build(), embeddings)]

        return _vocabularies.get([(f"terms {_FORMAT} {embeddings.digest}", kg.version)], load)[0]

    @cached_property
    def by_bag(self) -> dict[int, list[int]]:
        names: dict[int, list[int]] = {}
        for name, own in enumerate(self.bags.tolist()):
            names.setdefault(own, []).append(name)
        return names

    def described(self, entities: np.ndarray, stems: np.ndarray) -> np.ndarray:
        """(stems, entities): whether the entity's description has the stem."""
        pairs = entities << 32 | stems[:, None]
        return self._described[self._described.searchsorted(pairs)] == pairs

    def queries(self, texts: Sequence[str]) -> Iterator[Query]:
        vectors = self.embeddings.names([plain(text) for text in texts])
        return map(self._query, texts, vectors)

    def _query(self, text: str, vector: np.ndarray) -> Query:
        words = term_words(text)[:_MOST_WORDS]
        grams = np.unique(_grams(words)[1])
        first, stop = self._first_posting[grams], self._first_posting[grams + 1]
        weights, shared = self._gram_weights[grams], np.zeros(len(self.entity), np.float32)
        for start, end, weight in zip(first.tolist(), stop.tolist(), weights, strict=True):
            np.add.at(shared, self._postings[start:end], weight)
        is_shortened = len(words) > 1 and bool(_SHORTENED.search(text))
        return Query(words, is_shortened, vector, shared, max(float(weights.sum()), 1e-9))

    def search(self, query: Query) -> Iterator[tuple[int, str]]:
        """Names, each with how it was found. Each way gives one name of an entity."""
        cosines = query.shared * self._inverse_norms
        near = np.flatnonzero(cosines > 0.6 * cosines.max())
        meant, likeness = self.dense.near(query.vector, _PROBES, len(self.entity))
        found = {
            "stems": np.array(self.by_bag.get(bag(map(stem, query.words)), []), int),
            "n-grams": near[np.argsort(-cosines[near], kind="stable")[:_NAMES]],
            "meaning": meant[np.argsort(-likeness, kind="stable")[:_NAMES]],
        }
        for how, names in found.items():
            best: dict[int, int] = {}
            for entity, name in zip(self.entity[names].tolist(), names.tolist(), strict=True):
                best.setdefault(entity, name)
            yield from ((name, how) for name in [*best.values()][:_ENTITIES])


@dataclass(frozen=True)
class TermSearch:
    """A retriever: the names that have a mention's stems, most of its n-grams, or its meaning."""

    embeddings: NameEmbeddings

    def __call__(self, batch: Batch) -> Candidates:
        vocabulary = Vocabulary.open(batch.kg, self.embeddings)
        texts = batch.texts.tolist()
        numbers, distinct = numbered(texts)
        found = [[*vocabulary.search(query)] for query in vocabulary.queries(distinct)]
        hits = [
            (row, name, how) for row, i in enumerate(numbers.tolist()) for name, how in found[i]
        ]
        # Through `find`, so that a view of the graph hides here what it hides from all searches.
        bearers = batch.kg.find([vocabulary.dense.name(name) for _, name, _ in hits], limit=3)
        return Candidates.of(
            Hit(row, match, how, texts[row])
            for (row, _, how), matches in zip(hits, bearers, strict=True)
            for match in matches
            if match.kind < NameKind.PART
        )


def _variants(entity: Entity) -> dict[str, bool]:
    """Its names, each with whether it is a label."""
    names = dict.fromkeys(chain(*entity.aliases.values()), False)
    names |= dict.fromkeys(entity.labels.values(), True)
    for name, is_label in [*names.items()]:
        if name.endswith(")"):
            names.setdefault(_BRACKETED.sub("", name), is_label)
        one, _, other = name.partition("/")
        if len(one) > 4 and one[:4] == other.strip()[:4]:  # "Lehrer/Lehrerin"
            names |= {one: is_label, other: is_label}
    return names


def _build(kg: Any, embeddings: NameEmbeddings) -> dict[str, np.ndarray]:
    iris, rows, said = [*kg.snapshot().entity_iris()], [], []
    taught: dict[str, dict[str, bool]] = {}
    for anchor, _ in kg.snapshot().anchors or ():
        if not _NUMBER.search(anchor.text):  # what is nearly such a wording is another product
            taught.setdefault(anchor.iri, {})[anchor.text] = False
    for number, iri in enumerate(tqdm(iris, "Reading terms", disable=None, delay=2)):
        [own] = kg.entities([iri])
        named = (taught.get(iri, {}) | _variants(own)).items()
        said.append(own.description()[:_DESCRIPTION])
        rows += [(number, name, is_label, term_words(name) or [""]) for name, is_label in named]
    entities, names, is_label, split = zip(*rows, strict=True)
    name_words, words = numbered(chain(*split))
    word_stems, stems = numbered(map(stem, words))
    sizes = np.array([*map(len, split)])
    name, entity = np.repeat(np.arange(len(names)), sizes), np.array(entities)
    hashes = np.array([*map(stem_hash, stems)])
    bags = np.add.reduceat(hashes[word_stems[name_words]], sizes.cumsum() - sizes)
    uses = np.stack([entity[name], word_stems[name_words]])
    counts = np.bincount(_pairs(*uses)[1], minlength=len(stems))
    idf = np.log((len(iris) + 1) / counts) / np.log(len(iris) + 1)
    places = entity[name] * 1_000_003 + bags[name] - hashes[uses[1]]
    return {
        **VectorIndex.build(names, embeddings),
        **_inverted(words, name, name_words),
        **_synonyms(places, uses[0], uses[1], counts),
        **{key: _packed(own) for key, own in (("iris", iris), ("words", words), ("stems", stems))},
        "entity": entity.astype(np.int32),
        "is_label": np.array(is_label),
        "name_words": name_words.astype(np.int32),
        "first_word": np.cumsum([0, *sizes]),
        "stem": word_stems,
        "word_vectors": np.rint(127 * embeddings.names(words)).astype(np.int8),
        "idf": (idf * (hashes != 0)).astype(np.float32),
        "bags": bags,
        "described": _described(said, stems),
    }


def _described(descriptions: Sequence[str], stems: Sequence[str]) -> np.ndarray:
    """Each entity's number with that of each of the names' stems that its description has."""
    numbers = {text: number for number, text in enumerate(stems)}
    pairs = (
        entity << 32 | numbers[own]
        for entity, text in enumerate(descriptions)
        for own in set(map(stem, term_words(text)))
        if own in numbers
    )
    return np.sort(np.fromiter(chain(pairs, [1 << 62]), np.int64))


def _inverted(words: list[str], name: np.ndarray, word: np.ndarray) -> dict[str, np.ndarray]:
    """The names that have each n-gram. `name` and `word` have a row for each word of a name."""
    owners, grams = _grams(words)
    first = owners.searchsorted(np.arange(len(words) + 1))
    uses, rows = ranges(first[word], first[word + 1])
    gram, holder = _pairs(grams[rows], name[uses])
    counts, names = np.bincount(gram, minlength=_GRAM_ROWS), name[-1] + 1
    kept = counts <= max(_COMMON * names, 500)
    weights = (np.log((names + 1) / (counts + 1)) + 1) ** 2 * kept
    return {
        "postings": holder[kept[gram]].astype(np.int32),
        "first_posting": np.r_[0, (counts * kept).cumsum()].astype(np.int32),
        "gram_weights": weights.astype(np.float32),
        "weights": group_sums(weights[gram], holder, names).astype(np.float32),
    }


def _synonyms(
    places: np.ndarray, entities: np.ndarray, stems: np.ndarray, counts: np.ndarray
) -> dict[str, np.ndarray]:
    """Stems that take the same place in two names of an entity, and how reliably they do."""
    _, places, sizes = np.unique(places, return_inverse=True, return_counts=True)
    rows = np.flatnonzero((sizes[places] > 1) & (sizes[places] <= _MOST_SYNONYMS))
    i, j = (rows[own] for own in join(places[rows], places[rows]))
    pairs, numbers = np.unique(stems[i] << 32 | stems[j], return_inverse=True)
    seen = np.bincount(_pairs(numbers, entities[i])[0], minlength=len(pairs))
    rarer = np.minimum(counts[pairs >> 32], counts[pairs & 0xFFFFFFFF])
    synonymy = np.sqrt(seen / (rarer + 1)) * seen / (seen + 1)
    return {"synonyms": np.r_[pairs, 1 << 62], "synonymy": np.r_[synonymy, 0].astype(np.float32)}


def _grams(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each character 3-gram of each word: the word's position, and the n-gram's hash."""
    codes = np.frombuffer(f" {' '.join(words)} ".encode("utf-32-le"), np.uint32).astype(np.int64)
    inside = codes[1:-1] != ord(" ")
    hashes = (codes[:-2] * 1_000_003 + codes[1:-1]) * 10_007 + codes[2:]
    return (~inside).cumsum()[inside], hashes[inside] % _GRAM_ROWS


def _pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ones, in order."""
    packed = np.sort(first.astype(np.int64) << 32 | second)
    packed = packed[np.diff(packed, prepend=-1) != 0]
    return packed >> 32, packed & 0xFFFFFFFF


def _packed(texts: Sequence[str]) -> np.ndarray:
    return np.frombuffer("\0".join(texts).encode(), np.uint8)
