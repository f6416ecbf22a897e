"""The pipeline: text, mentions, candidates, scores, links."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, cast

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kg_loaders.prefixes import expand
from kglink import windows
from kglink.ahead import encode_graph
from kglink.batch import Batch
from kglink.candidates.ids import by_id
from kglink.candidates.restricted import Restricted, check_classes
from kglink.candidates.vocabulary import is_vocabulary
from kglink.decoding import Ranked, results
from kglink.discourse.abbreviations import expansions
from kglink.discourse.coherence import CONSIDERED, DOUBTFUL
from kglink.discourse.reading import one_reading
from kglink.document import Document, Span
from kglink.encoders.encoder import DEFAULT_ENCODER
from kglink.encoders.loading import Pooled, check_device, resolved
from kglink.features.values import by_identifier
from kglink.graph import open_kg
from kglink.language import identify
from kglink.mentions.terms import WithTerms
from kglink.pipeline import detect, prerank, rerank, retrieve
from kglink.rankers.folder import load_ranker
from kglink.rankers.parts import Ranker
from kglink.records import Context, Record, to_documents
from kglink.relations import RankedRelation, rank_relations
from kglink.results import Result
from kglink.sources import kept_open

BATCH_SIZE = 256
_BATCH_CHARACTERS = 20_000  # an encoder's states take about a kilobyte for each

T = TypeVar("T")
Types = str | Iterable[str] | None


def run(ranker: Ranker, documents: Sequence[Document], kg: KnowledgeGraph) -> Ranked:
    """The pipeline, for short texts."""
    if not kg.indexed:  # a search service needs to be told the language
        documents = [replace(d, lang=d.lang or identify(d.text)) for d in documents]
    batch = detect(Batch.of(documents, kg), ranker.detector)
    batch = retrieve(batch, [by_id, *ranker.retrievers, by_identifier], ranker.most_candidates)
    batch = prerank(batch, ranker.preranker, ranker.joint)
    return Ranked(batch, rerank(batch, ranker.reranker), ranker.joint)


def read(
    ranker: Ranker,
    documents: Sequence[Document],
    kg: KnowledgeGraph,
    least: float = 0,
    top_k: int | None = None,
) -> list[Document]:
    """Texts of any length: the pipeline for each window, then one reading of the whole."""
    is_long = [bool(document.sentence_starts) for document in documents]
    if any(is_long):
        least, top_k = min(least, DOUBTFUL), top_k and max(top_k, CONSIDERED)
    parts = [(windows.split(document), expansions(document)) for document in documents]
    texts = ([w.document for w in own] + [e.document for e in more] for own, more in parts)
    runs = batched(chain.from_iterable(texts))
    ranked = (d for short in runs for d in run(ranker, short, kg).documents(least, top_k))
    found = []
    for document, (own, more), long in zip(documents, parts, is_long, strict=True):
        document = windows.join(document, [w._replace(document=next(ranked)) for w in own])
        meant = [(expansion, next(ranked).mentions[0]) for expansion in more]
        found.append(one_reading(document, meant, kg, long and ranker.reads_documents))
    return found


class Linker:
    """Links texts to one graph with one ranker. It can be shared by threads, and pickled."""

    def __init__(
        self, kg: Any = "wikidata", ranker: str | Path | Ranker = "default", device: str = "auto"
    ) -> None:
        check_device(device)
        self.kg = open_kg(kg)
        self.ranker = ranker if isinstance(ranker, Ranker) else load_ranker(ranker, device)
        self._choices = ranker, device

    def __reduce__(self) -> tuple[Any, ...]:
        return Linker, (self.kg, *self._choices)

    def link(
        self,
        text: str,
        lang: str | None = None,
        mentions: Iterable[Span] | None = None,
        context: Context | None = None,
        types: Types = None,
        where: str | None = None,
        threshold: float | None = None,
        top_k: int = 5,
        concepts: bool | None = None,
        unlinked: bool = False,
    ) -> Result:
        """Links one text.

        `mentions` are the spans to link, in place of those that kglink would find. `context` is
        evidence that is not itself linked: text, or values by property. `types` (classes) and
        `where` (a SPARQL pattern on `?entity`) restrict the entities. Each link scores at least
        `threshold` and keeps its `top_k` candidates. `concepts` says whether to link common nouns
        and terms too; by default the graph decides. `unlinked` adds the names that it lacks.
        """
        record = {"text": text, "mentions": mentions, "context": context}
        options = lang, types, where, threshold, top_k, concepts, unlinked
        return next(self.link_many([record], *options))

    def link_many(
        self,
        texts: Iterable[Record],
        lang: str | None = None,
        types: Types = None,
        where: str | None = None,
        threshold: float | None = None,
        top_k: int = 5,
        concepts: bool | None = None,
        unlinked: bool = False,
    ) -> Iterator[Result]:
        """Links strings or records lazily, in order, and each as `link` would."""
        if not 0 <= (threshold or 0) <= 1 or top_k < 0:
            raise KglinkError("threshold must be from 0 to 1, and top_k at least 0.")
        kg, usual = self._view(types, where), self.ranker.threshold

        def linked(batch: list[Document]) -> list[Result]:
            least, ranker = usual if threshold is None else threshold, self._suited(concepts)
            found = read(ranker, batch, kg, least, max(top_k, 1))
            return results(found, kg, threshold, usual, top_k, unlinked)

        return (own for batch in batched(to_documents(texts, lang)) for own in linked(batch))

    def relations(self, result: Result) -> list[RankedRelation]:
        """The properties of the linked entities, those that best fit the text first."""
        embed = Pooled(DEFAULT_ENCODER, resolved(self._choices[1]))
        return rank_relations(result, self.kg.backend, embed)

    def encode_graph(
        self, lang: str | None = None, limit: int | None = None, progress: bool = True
    ) -> int:
        """Computes and keeps on disk what the ranker would encode of a store as it links.

        Returns the number of entities, all or the `limit` most prominent. It is 0 if the ranker
        needs no encoding of each.
        """
        return encode_graph(self._suited(None), self.kg.backend, lang, limit, progress)

    def read(self, texts: Iterable[Record], concepts: bool | None = None) -> Iterator[Document]:
        """Every mention and candidate that was weighed, before links are chosen."""
        for batch in batched(to_documents(texts)):
            yield from read(self._suited(concepts), batch, self.kg.backend)

    def _view(self, types: Types, where: str | None) -> KnowledgeGraph:
        kg = self.kg.backend
        classes = [expand(iri) for iri in ([types] if isinstance(types, str) else types or ())]
        check_classes(kg, classes)
        return cast(KnowledgeGraph, Restricted(kg, classes, where)) if classes or where else kg

    def _suited(self, concepts: bool | None) -> Ranker:
        """The ranker's parts for this graph, as it is now."""
        ranker, kg = self.ranker, self.kg.backend
        if ranker.for_terms and concepts is not False and is_vocabulary(kg, bool(concepts)):
            return ranker.for_terms
        return replace(ranker, detector=WithTerms(ranker.detector)) if concepts else ranker


def link(text: str, kg: Any = "wikidata", ranker: str | Path = "default", **options: Any) -> Result:
    """Links one text, with the options of `Linker.link`. Graph and ranker stay loaded."""
    return Linker(kept_open(kg), ranker).link(text, **options)


def batched(items: Iterable[T], text: Callable[[T], str] = attrgetter("text")) -> Iterator[list[T]]:
    """Each batch ends at BATCH_SIZE items, or sooner if their texts are long."""
    batch, characters = [], 0
    for item in items:
        batch.append(item)
        characters += len(text(item))
        if len(batch) == BATCH_SIZE or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
