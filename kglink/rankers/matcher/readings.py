"""Other ways to cut a text into mentions than the tagger's own, for the decision to weigh."""

from collections.abc import Iterator

from kglink.document import Document, Mention, Option
from kglink.mentions.tagger import Tagging
from kglink.rankers.matcher.candidates import promise
from kglink.rankers.matcher.pairs import options

_LONGEST = 10  # words in a rival
_PLAUSIBLE = 0.02


def readings(tagging: Tagging) -> list[Mention]:
    """The tagged mentions, their rivals, and any other span that the tagger finds plausible."""
    count, tagged = len(tagging.tags), list(tagging.runs())
    short = (range(i, j) for i in range(count) for j in range(i + 1, min(i + _LONGEST, count) + 1))
    runs = {run for run in short if tagging.probability(run) >= _PLAUSIBLE}
    runs.update(tagged, *(_rivals(run, count) for run in tagged if len(run) <= _LONGEST))
    return [tagging.mention(run) for run in sorted(runs, key=lambda run: (run.start, run.stop))]


def share_out(document: Document) -> None:
    """Leaves an entity that overlapping mentions have found to the one that names it best."""
    kept: dict[str, list[Mention]] = {}
    ranked = sorted(options(document), key=_claim, reverse=True)
    for mention in document.mentions:
        mention.options = []
    for mention, option in ranked:
        holders = kept.setdefault(option.match.iri, [])
        if not any(map(mention.overlaps, holders)):
            holders.append(mention)
            mention.options.append(option)


def _rivals(run: range, count: int) -> Iterator[range]:
    """A word wider at either end, and both parts of each split: "st paul" and "va"."""
    yield range(max(run.start - 1, 0), run.stop)
    yield range(run.start, min(run.stop + 1, count))
    for cut in run[1:]:
        yield from (range(run.start, cut), range(cut, run.stop))


def _claim(found: tuple[Mention, Option]) -> float:
    return promise(*found) * (found[0].probability + _PLAUSIBLE) ** 0.5
