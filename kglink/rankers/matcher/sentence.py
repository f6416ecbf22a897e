"""The sentence-level decision: from the matcher's scores to the probability of each link.

Candidates of overlapping mentions compete, with each other and with "no link". Candidates of
separate mentions that a triple joins support each other.
"""

from collections.abc import Mapping, Sequence
from math import log, log1p
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from kg_loaders.graph import NameKind
from kglink.document import Document, Mention, Option
from kglink.rankers.matcher.arrays import Array
from kglink.rankers.matcher.candidates import promise
from kglink.rankers.matcher.pairs import options

TEXT_CUES = ("bias", "match", "mention", "mention odds")
PRIOR_CUES = ("prominence", "prior share", "alias", "part of name", "misspelt", "other span")
SUPPORT = "support"
_ROUNDS = 2
_SURE = 0.002  # no tagger's probability is taken to be nearer to 0 or 1


class Sentence(NamedTuple):
    """A text's candidates; or a padded batch of them, with one more axis in front."""

    cues: Mapping[str, Array]  # each (candidates,)
    rivals: Array  # (candidates, candidates): 1 where the mentions overlap, so also on the diagonal
    allies: Array  # likewise: 1 where they do not, and a triple joins the entities


def sentence(document: Document, matches: Sequence[float], top_prior: float) -> Sentence:
    found = options(document)
    totals = {id(m): sum(promise(m, o) for o in m.options) for m in document.mentions}
    rows = [
        _text_cues(mention, match) + _prior_cues(mention, option, totals[id(mention)], top_prior)
        for (mention, option), match in zip(found, matches, strict=True)
    ]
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
    cues = dict(zip(TEXT_CUES + PRIOR_CUES, np.array(rows).T, strict=True))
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


def _text_cues(mention: Mention, match: float) -> tuple[float, ...]:
    tagged = min(max(mention.probability, _SURE), 1 - _SURE)
    return 1, match, tagged, log(tagged / (1 - tagged))


def _prior_cues(mention: Mention, option: Option, total: float, top: float) -> tuple[float, ...]:
    """They do not depend on the size of the graph or the scale of its popularity."""
    return (
        min(log1p(option.match.prior) / log1p(max(top, 1)), 1),
        log(promise(mention, option) / total),
        option.match.kind == NameKind.ALIAS,
        option.match.kind == NameKind.PART,
        option.how != "exact",
        option.query != mention.text,
    )
