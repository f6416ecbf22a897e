"""The pipeline: text, mentions, candidates, scores, links."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, cast

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kg_loaders.prefixes import expand
from kglink import decision, windows
from kglink.candidates.restricted import Restricted, check_classes
from kglink.document import Document, Span
from kglink.encoders.encoder import DEFAULT_ENCODER, check_device, resolved
from kglink.encoders.pooled import Pooled
from kglink.features.values import weigh_values
from kglink.graph import open_kg
from kglink.language import identify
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


def run(ranker: Ranker, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
    """Fills in each document's mentions and their options, the best first."""
    if not kg.indexed:  # a search service needs to be told the language
        for document in documents:
            document.lang = document.lang or identify(document.text)
    ranker.find_mentions([document for document in documents if not document.given], kg)
    ranker.find_candidates(documents, kg)
    ranker.score(documents, kg)
    weigh_values(documents, kg)
    for document in documents:
        for mention in document.mentions:
            mention.options.sort(key=lambda option: (-option.score, option.match.iri))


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
    ) -> Result:
        """Links one text.

        `mentions` are the spans to link, in place of those that kglink would find. `context` is
        evidence that is not itself linked: text, or values by property. `types` (classes) and
        `where` (a SPARQL pattern on `?entity`) restrict the entities. Each link scores at least
        `threshold` and keeps its `top_k` candidates.
        """
        record = {"text": text, "mentions": mentions, "context": context}
        return next(self.link_many([record], lang, types, where, threshold, top_k))

    def link_many(
        self,
        texts: Iterable[Record],
        lang: str | None = None,
        types: Types = None,
        where: str | None = None,
        threshold: float | None = None,
        top_k: int = 5,
    ) -> Iterator[Result]:
        """Links strings or records lazily, in order, and each as `link` would."""
        if not 0 <= (threshold or 0) <= 1 or top_k < 0:
            raise KglinkError("threshold must be from 0 to 1, and top_k at least 0.")
        kg = self._view(types, where)

        def results(batch: list[Document]) -> list[Result]:
            with _no_garbage_collection():
                self._fill_in(batch, kg)
                found = decision.results(batch, kg, threshold, self.ranker.threshold, top_k)
                batch.clear()  # or the next collection would go through it
                return found

        return (own for batch in batched(to_documents(texts, lang)) for own in results(batch))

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
        from kglink.ahead import encode_graph

        return encode_graph(self.ranker, self.kg.backend, lang, limit, progress)

    def read(self, texts: Iterable[Record]) -> Iterator[Document]:
        """Every mention and candidate that was weighed, before links are chosen."""
        for batch in batched(to_documents(texts)):
            with _no_garbage_collection():
                self._fill_in(batch, self.kg.backend)
            yield from batch

    def _view(self, types: Types, where: str | None) -> KnowledgeGraph:
        kg = self.kg.backend
        classes = [expand(iri) for iri in ([types] if isinstance(types, str) else types or ())]
        check_classes(kg, classes)
        return cast(KnowledgeGraph, Restricted(kg, classes, where)) if classes or where else kg

    def _fill_in(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        parts = [windows.split(document) for document in documents]
        for short in batched(window.document for own in parts for window in own):
            run(self.ranker, short, kg)
            for document in short:
                document.shared.clear()
        for document, own in zip(documents, parts, strict=True):
            windows.join(document, own)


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


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """A batch's many small objects die with it, and searching them for cycles takes a tenth."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
