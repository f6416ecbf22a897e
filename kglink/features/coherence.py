"""How well a candidate goes with the candidates of the text's other mentions."""

from collections.abc import Sequence

import numpy as np

from kg_loaders.names import words
from kglink.document import Document
from kglink.encoders.pooled import unit
from kglink.features.context import Portrait

COLUMNS = (
    *("company", "joined", "joined_to_any", "joined_lead", "shared_neighbours"),
    *("names_another", "named_by_another", "same_topic", "repeated"),
)


def coherence_features(document: Document, portraits: Sequence[Portrait]) -> np.ndarray:
    """A row of COLUMNS for each option. Others count by their score so far."""
    options = [(mention, option) for mention in document.mentions for option in mention.options]
    starts, ends, likely, scores = np.array(
        [(m.start, m.end, m.probability, option.score) for m, option in options]
    ).T
    apart = (ends[:, None] <= starts) | (ends <= starts[:, None])
    if not apart.any():
        return np.zeros((len(options), len(COLUMNS)))
    profiles = [portrait.profile for portrait in portraits]
    iris = [option.match.iri for _, option in options]
    pairs = {(s, o) for s, _, o in document.triples} | {(o, s) for s, _, o in document.triples}
    names = [f" {' '.join(words(mention.text))} " for mention, _ in options]
    same = np.array(iris)[:, None] == np.array(iris)
    other = apart & ~same
    joined, shared, named = np.zeros((3, *apart.shape))
    for i, j in np.argwhere(other).tolist():
        joined[i, j] = (iris[i], iris[j]) in pairs
        shared[i, j] = min(3, len(profiles[i].linked & profiles[j].linked)) / 2
        named[i, j] = names[j] in profiles[i].words
    units = unit(np.array([portrait.entity for portrait in portraits], float))
    company = other @ scores
    any_joined = (joined * likely).max(1)
    rivals_joined = ((~apart & ~same) * any_joined).max(1)
    columns = (
        company.clip(0, 2) / 2,
        (joined @ np.sqrt(scores)).clip(0, 2),
        any_joined,
        any_joined - rivals_joined,
        (shared @ scores).clip(0, 2),
        (named * likely).max(1),
        (named.T @ scores).clip(0, 2),
        (other * (units @ units.T)) @ scores / (company + 0.2),
        ((apart & same) * scores).max(1),
    )
    return np.stack(columns, 1)
