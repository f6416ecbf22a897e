"""Gold links, as choices between a right candidate and wrong ones."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from kglink.document import Document
from kglink.evaluation.gold import Example
from kglink.rankers.matcher.network import Pair
from kglink.training.checkpoint import Step
from kglink.training.job import Job
from kglink.training.matcher.options import Options

_TEXTS_A_STEP = 256


class Case(NamedTuple):
    right: Pair
    wrong: Sequence[Pair]


def find_cases(job: Job[Options]) -> list[Case]:
    """One for each gold mention whose entity is among the survivors, and is not alone there."""
    cases = []
    for first in job.progress(range(0, len(job.train), _TEXTS_A_STEP), "Finding candidates"):
        work = partial(_step, job, job.train[first : first + _TEXTS_A_STEP])
        for rows in job.checkpoint.once(f"cases {first}", work).state:
            right, *wrong = (Pair._make([*row[:-1], tuple(row[-1])]) for row in rows)
            cases.append(Case(right, wrong))
    return cases


def _step(job: Job[Options], examples: Sequence[Example]) -> Step:
    documents = [Document(example.text, example.lang, given=True) for example in examples]
    for document, example in zip(documents, examples, strict=True):
        spans = {(k.start, k.end) for k in example.links if k.start is not None and k.end}
        document.mentions = [document.mention(*span) for span in sorted(spans)]
    job.options.search.find_candidates(documents, job.kg)
    pairs = (pair for own in job.options.search.pairs(documents, job.kg) for pair in own)
    cases = []
    for document, example in zip(documents, examples, strict=True):
        for mention in document.mentions:
            iris = [option.match.iri for option in mention.options]
            own = dict(zip(iris, islice(pairs, len(iris)), strict=True))
            gold = [
                k.iri for k in example.links if (k.start, k.end) == (mention.start, mention.end)
            ]
            wrong = [pair for iri, pair in own.items() if iri not in gold]
            cases += [[own[iri], *wrong] for iri in gold if iri in own and wrong]
    return Step({}, cases)
