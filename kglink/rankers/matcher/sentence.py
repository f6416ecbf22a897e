"""The sentence-level decision: from the matcher's scores to the probability of each link.

Candidates of overlapping mentions compete, with each other and with "no link". Candidates of
separate mentions that a triple joins support each other.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import log, log1p
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from kg_loaders.graph import NameKind
from kg_loaders.names import words
from kglink.document import Document, Mention
from kglink.rankers.matcher.arrays import Array
from kglink.rankers.matcher.candidates import promise
from kglink.rankers.matcher.pairs import options

TEXT_CUES = ("bias", "match", "mention", "mention odds", "several words")
JOINT_CUES = ("other mentions", "within a name")
PRIOR_CUES = (
    *("prominence", "prior share", "most promising"),
    *("alias", "part of name", "inexact", "other span"),
)
SUPPORT = "support"
_ROUNDS = 2
_SURE = 0.002  # no tagger's probability is taken to be nearer to 0 or 1

Cues = tuple[float, ...]


class Sentence(NamedTuple):
    """A text's candidates; or a padded batch of them, with one more axis in front."""

    cues: Mapping[str, Array]  # each (candidates,)
    rivals: Array  # (candidates, candidates): 1 where the mentions overlap, so also on the diagonal
    allies: Array  # likewise: 1 where they do not, and a triple joins the entities


def sentence(document: Document, matches: Sequence[float], top_prior: float) -> Sentence:
    found = options(document)
    rows = []
    for mention in filter(lambda mention: mention.options, document.mentions):
        of_mention = _mention_cues(mention) + _joint_cues(document, mention)
        rows += [of_mention + own for own in _prior_cues(mention, top_prior)]
    starts, ends = np.array([(mention.start, mention.end) for mention, _ in found]).T
    overlapping = (starts[:, None] < ends) & (starts < ends[:, None])
    owners = np.array([id(mention) for mention, _ in found])
    rivals = owners[:, None] == owners if document.given else overlapping
    numbers = {o.match.iri: number for number, (_, o) in enumerate(found)}
    joined = np.zeros_like(rivals)
    for triple in document.triples:
        joined[numbers[triple.subject], numbers[triple.object]] = triple.subject != triple.object
    entities = [numbers[option.match.iri] for _, option in found]
    allies = (joined | joined.T)[np.ix_(entities, entities)] & ~overlapping
    columns = np.column_stack([np.ones(len(rows)), matches, rows]).T
    cues = dict(zip(TEXT_CUES + JOINT_CUES + PRIOR_CUES, columns, strict=True))
    return Sentence(cues, rivals.astype(float), allies.astype(float))


def decide(weights: Mapping[str, Array], sentence: Sentence) -> tuple[Array, Array]:
    """Each candidate's probability, and its support: the probability of its likeliest ally."""
    own = sum(weights[name] * cue for name, cue in sentence.cues.items() if name in weights)
    xp, support = array_namespace(own), 0 * own
    probability = _compete(own, sentence.rivals)
    for _ in range(_ROUNDS if SUPPORT in weights else 0):
        support = xp.max(sentence.allies * probability[..., None, :], axis=-1)
        probability = _compete(own + weights[SUPPORT] * support, sentence.rivals)
    return probability, support


def _compete(logits: Array, rivals: Array) -> Array:
    odds = array_namespace(logits).exp(logits.clip(-200, 200))
    return odds / (1 + (rivals @ odds[..., None])[..., 0])


def _mention_cues(mention: Mention) -> Cues:
    tagged = min(max(mention.probability, _SURE), 1 - _SURE)
    return tagged, log(tagged / (1 - tagged)), len(words(mention.text)) > 1


def _joint_cues(document: Document, mention: Mention) -> Cues:
    apart = (other.probability for other in document.mentions if not other.overlaps(mention))
    around = (
        other
        for other in document.mentions
        if other.start <= mention.start and mention.end <= other.end and other is not mention
    )
    return min(sum(apart), 1), not document.given and any(map(Mention.is_named, around))


def _prior_cues(mention: Mention, top_prior: float) -> Iterator[Cues]:
    """They do not depend on the size of the graph or the scale of its popularity."""
    promises = [promise(mention, option) for option in mention.options]
    best, total = max(promises), sum(promises)
    for option, own in zip(mention.options, promises, strict=True):
        yield (
            min(log1p(option.match.prior) / log1p(max(top_prior, 1)), 1),
            log(own / total),
            own == best,
            option.match.kind == NameKind.ALIAS,
            option.match.kind == NameKind.PART,
            option.how != "exact",
            option.query != mention.text,
        )
