"""Runs a linker on gold texts."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kglink.decoding import results
from kglink.document import Document
from kglink.evaluation import metrics
from kglink.evaluation.align import align
from kglink.evaluation.gold import Example, GoldLink, read_gold
from kglink.evaluation.misses import Miss, diagnose, placings, spurious_links
from kglink.evaluation.report import Report
from kglink.linker import Linker, batched
from kglink.rankers.parts import Ranker
from kglink.results import Result

Gold = str | os.PathLike[str] | Iterable[str | os.PathLike[str] | Example]


@dataclass(frozen=True)
class _Outcome:
    example: Example
    result: Result
    reached: list[bool]  # for each gold link that is asked for, whether it was a candidate
    misses: list[Miss]


def evaluate(
    gold: Gold,
    kg: Any = "wikidata",
    ranker: str | Path | Ranker = "default",
    mentions_given: bool = False,
    *,
    lang: str | None = None,
    threshold: float | None = None,
    concepts: bool | None = None,
    train: Gold | None = None,
    device: str = "auto",
    progress: bool = True,
) -> Report:
    """Links the texts of gold files or examples, and compares.

    `kg` may be a `Linker`, which brings its own ranker. With `mentions_given`, the gold spans are
    linked and the figure is accuracy. `lang` keeps the texts of some languages ("en,de").
    `train` is the gold that the ranker learnt from, and adds recall on the other entities.
    """
    if not 0 <= (threshold or 0) <= 1:
        raise KglinkError("threshold must be from 0 to 1.")
    linker = kg if isinstance(kg, Linker) else Linker(kg, ranker, device)
    backend = linker.kg.backend
    examples = _in_languages(_read(gold, backend), lang)
    seen = None if train is None else {k.iri for e in _read(train, backend) for k in e.links}
    present = _present(examples, backend)
    if mentions_given and not any(_asked(example, True) for example in examples):
        raise KglinkError("This gold has no spans, so its mentions cannot be given.")

    documents = linker.read((_record(example, mentions_given) for example in examples), concepts)
    shown = tqdm(documents, "Linking", len(examples), unit="text", delay=1, disable=not progress)
    usual, outcomes = linker.ranker.threshold, []
    decided = (
        pair
        for batch in batched(shown)
        for pair in zip(batch, results(batch, backend, threshold, usual, 5), strict=True)
    )
    for example, (document, result) in zip(examples, decided, strict=True):
        reached = [bool(placings(link, document)) for link in _asked(example, mentions_given)]
        misses = list(_misses(example, document, result, backend, present))
        outcomes.append(_Outcome(example, result, reached, misses))
    return _report(outcomes, mentions_given, seen)


def _read(gold: Gold, kg: KnowledgeGraph) -> list[Example]:
    items = [gold] if isinstance(gold, str | os.PathLike) else gold
    return [
        e for item in items for e in ([item] if isinstance(item, Example) else read_gold(item, kg))
    ]


def _language(example: Example) -> str:
    return (example.lang or "und").lower()


def _in_languages(examples: list[Example], lang: str | None) -> list[Example]:
    tags = set((lang or "").lower().replace(",", " ").split())
    kept = [e for e in examples if not tags or tags & {_language(e), _language(e).split("-")[0]}]
    if not kept:
        there = ", ".join(sorted(set(map(_language, examples)))) or "none"
        raise KglinkError(f"There is no gold text to evaluate. The gold's languages: {there}.")
    return kept


def _present(examples: Sequence[Example], kg: KnowledgeGraph) -> set[str]:
    """The gold entities that this graph has, whatever the gold says."""
    iris = list({link.iri: None for example in examples for link in example.links})
    present = {entity.iri for entity in kg.entities(iris) if entity}.intersection(iris)
    if iris and not present:
        raise KglinkError(
            f"{kg.source} has none of the gold entities, such as {iris[0]}. "
            "Name the graph that the gold was made for."
        )
    return present


def _record(example: Example, mentions_given: bool) -> dict[str, Any]:
    spans = sorted({(link.start, link.end) for link in example.links if link.start is not None})
    record = {"id": example.id, "text": example.text, "lang": example.lang}
    return record | {"mentions": spans if mentions_given else None}


def _asked(example: Example, mentions_given: bool) -> list[GoldLink]:
    """The gold links that the figures count: each span if those are given, else each entity."""
    if mentions_given:
        return [link for link in example.links if link.in_graph and link.start is not None]
    wanted, _ = metrics.within_graph(example, ())
    return list({link.iri: link for link in reversed(wanted)}.values())[::-1]


def _misses(
    example: Example, document: Document, result: Result, kg: KnowledgeGraph, present: set[str]
) -> Iterator[Miss]:
    for gold in _asked(example, document.given):
        near = [link for link in result if not document.given or metrics.same_span(gold, link)]
        if all(link.iri != gold.iri for link in near):
            [placed] = align([Example(example.id, example.text, (gold,))], kg)[0].links
            yield diagnose(example, placed, document, result, gold.iri in present)


def _report(outcomes: list[_Outcome], mentions_given: bool, seen: Collection[str] | None) -> Report:
    def counted(some: list[_Outcome]) -> list[_Outcome]:
        """Those that recall is computed on."""
        return [o for o in some if mentions_given or o.example.complete] or some

    def figures(some: list[_Outcome]) -> metrics.Figures:
        pairs = [(outcome.example, outcome.result) for outcome in some]
        main = metrics.given_mentions(pairs) if mentions_given else metrics.end_to_end(pairs, seen)
        reached = [hit for outcome in counted(some) for hit in outcome.reached]
        return main | {"candidate_recall": sum(reached) / max(len(reached), 1)}

    overall = figures(outcomes)
    languages = sorted({_language(outcome.example) for outcome in outcomes})
    groups = {lang: [o for o in outcomes if _language(o.example) == lang] for lang in languages}
    judged = () if mentions_given else outcomes  # there, a wrong link is a miss already
    return Report(
        overall,
        {lang: figures(some) if len(groups) > 1 else overall for lang, some in groups.items()},
        tuple(miss for outcome in counted(outcomes) for miss in outcome.misses),
        tuple(link for o in judged for link in spurious_links(o.example, o.result)),
        tuple(outcome.result for outcome in outcomes),
    )
