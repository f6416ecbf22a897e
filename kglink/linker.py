"""The pipeline: text, mentions, candidates, scores, links."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, cast

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kg_loaders.prefixes import expand
from kglink import decision, windows
from kglink.candidates.restricted import Restricted
from kglink.document import Document, Span
from kglink.encoders.encoder import load_encoder
from kglink.features.values import weigh_values
from kglink.graph import open_kg
from kglink.language import identify
from kglink.rankers.folder import load_ranker
from kglink.rankers.parts import Ranker
from kglink.records import Context, Record, to_document
from kglink.relations import RankedRelation, rank_relations
from kglink.results import Result

BATCH_SIZE = 256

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
        kg, usual = self.kg.backend, self.ranker.threshold
        return (
            result
            for batch in self._batches(texts, lang, types, where)
            for result in decision.results(batch, kg, threshold, usual, top_k)
        )

    def relations(self, result: Result) -> list[RankedRelation]:
        """The properties of the linked entities, those that best fit the text first."""
        return rank_relations(result, self.kg.backend, load_encoder(device=self._choices[1]))

    def read(self, texts: Iterable[Record]) -> Iterator[Document]:
        """Every mention and candidate that was weighed, before links are chosen."""
        return (document for batch in self._batches(texts) for document in batch)

    def _batches(
        self,
        texts: Iterable[Record],
        lang: str | None = None,
        types: Types = None,
        where: str | None = None,
    ) -> Iterator[list[Document]]:
        if isinstance(texts, str | Mapping):
            raise KglinkError("link_many takes many texts. Use link for one, or put it in a list.")
        kg = self.kg.backend
        classes = [expand(iri) for iri in ([types] if isinstance(types, str) else types or ())]
        if classes or where:
            kg = cast(KnowledgeGraph, Restricted(kg, classes, where))
        documents = (to_document(record, lang) for record in texts)
        for batch in _batched(documents):
            parts = [windows.split(document) for document in batch]
            for short in _batched(window.document for own in parts for window in own):
                run(self.ranker, short, kg)
                for document in short:
                    document.shared.clear()
            for document, own in zip(batch, parts, strict=True):
                windows.join(document, own)
            yield batch


def link(text: str, kg: Any = "wikidata", ranker: str | Path = "default", **options: Any) -> Result:
    """Links one text, with the options of `Linker.link`. The ranker stays loaded between calls."""
    return Linker(kg, ranker).link(text, **options)


def _batched(documents: Iterator[Document]) -> Iterator[list[Document]]:
    return iter(lambda: list(islice(documents, BATCH_SIZE)), [])
