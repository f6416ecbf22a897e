"""Encodes a graph ahead of time, by showing the ranker each entity under its own label.

It knows nothing of a ranker's insides: whatever that puts in the cache meanwhile is kept.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from tqdm import tqdm

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph, Match, NameKind
from kg_loaders.names import ANY_LANGUAGE
from kg_loaders.store import Store
from kglink import cache
from kglink.batch import Batch, Candidates, Hit
from kglink.document import Document
from kglink.pipeline import prerank, rerank, retrieve
from kglink.rankers.parts import Ranker
from kglink.records import to_document
from kglink.windows import CORE

_UNKNOWN_NAME = "Qxzvo Wjkqa"  # makes a ranker try each of its searches
_ENTITIES_A_RUN = 256


def encode_graph(
    ranker: Ranker, kg: KnowledgeGraph, lang: str | None, limit: int | None, progress: bool
) -> int:
    if not isinstance(kg, Store):
        raise KglinkError(
            f"{kg.source} is no local store, so it cannot be encoded ahead. "
            "Build one from it with `kglink pull`."
        )
    if limit is not None and limit < 1:
        raise KglinkError(f"limit must be at least 1, not {limit}.")
    with cache.keeping():  # what the ranker needs of the graph as a whole
        _score(ranker, retrieve(Batch.of([_marked(_UNKNOWN_NAME, lang)], kg), ranker.retrievers))
        _show(ranker, kg, kg.sample(1, seed=1), lang)
    with cache.keeping() as tally:
        # Drawn at random, so that no cache in memory answers for them all.
        _show(ranker, kg, kg.sample(min(limit or _ENTITIES_A_RUN, _ENTITIES_A_RUN)), lang)
        if not tally.rows:
            return 0
        iris: Iterable[str] = [match.iri for match in kg.prominent(limit)] if limit else kg
        count, rest = min(limit or len(kg), len(kg)), iter(iris)
        with tqdm(desc="Encoding", total=count, disable=None if progress else True) as bar:
            while run := list(islice(rest, _ENTITIES_A_RUN)):
                _show(ranker, kg, run, lang)
                bar.update(len(run))
    return count


def _show(ranker: Ranker, kg: KnowledgeGraph, iris: Sequence[str], lang: str | None) -> None:
    """Each entity is its mention's only candidate, so that no namesake crowds it out."""
    names = [label or iri for iri, label in zip(iris, kg.labels(iris, lang), strict=True)]
    batch = Batch.of([_marked(name[:CORE], lang) for name in names], kg)
    hits = (
        Hit(i, Match(iri, name, NameKind.LABEL, ANY_LANGUAGE, 0, 0), "exact", name[:CORE])
        for i, (iri, name) in enumerate(zip(iris, names, strict=True))
    )
    _score(ranker, replace(batch, candidates=Candidates.of(hits)))


def _score(ranker: Ranker, batch: Batch) -> None:
    rerank(prerank(batch, ranker.preranker, ranker.joint), ranker.reranker)


def _marked(name: str, lang: str | None) -> Document:
    return to_document({"text": name, "mentions": [(0, len(name))]}, lang)
