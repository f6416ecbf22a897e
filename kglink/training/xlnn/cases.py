"""Gold mentions with their candidates, found as linking finds them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kg_loaders.graph import KnowledgeGraph
from kglink.document import Document
from kglink.evaluation.gold import Example
from kglink.features.contest import Contest
from kglink.rankers.logic.rule import Rule
from kglink.rankers.xlnn.ranker import Parts
from kglink.training.xlnn.fitting import Table

_TEXTS_A_STEP = 256


class Case(NamedTuple):
    example: Example
    contest: Contest
    iri: str  # which may be missing from the candidates, or from the graph


def find_cases(
    examples: Sequence[Example], parts: Parts, kg: KnowledgeGraph
) -> Iterator[list[Case]]:
    """A batch at a time, since a mention's candidates take much memory until they are sieved."""
    for start in range(0, len(examples), _TEXTS_A_STEP):
        documents, gold = [], {}
        for example in examples[start : start + _TEXTS_A_STEP]:
            documents.append(document := Document(example.text, example.lang, given=True))
            for link in example.links:
                if link.start is not None and link.end is not None:
                    document.mentions.append(mention := document.mention(link.start, link.end))
                    gold[id(mention)] = example, link.iri
        parts.find_candidates(documents, kg)
        contests = parts.contests(documents, kg)
        yield [Case(gold[id(c.mention)][0], c, gold[id(c.mention)][1]) for c in contests]


def sieved(cases: Sequence[Case], parts: Parts, sieve: Rule) -> list[Case]:
    survivors = parts.survivors([case.contest for case in cases], sieve)
    return [case._replace(contest=kept) for case, kept in zip(cases, survivors, strict=True)]


def table(cases: Sequence[Case], parts: Parts, features: Sequence[str]) -> Table:
    contests = [case.contest for case in cases]
    for start in range(0, len(contests), 8 * _TEXTS_A_STEP):
        parts.measure(contests[start : start + 8 * _TEXTS_A_STEP], features)
    return Table.of(contests, [case.iri for case in cases])
