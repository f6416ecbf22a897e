"""Puts the parts together from their saved weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kglink.candidates.glossary import Glossary
from kglink.candidates.reach import Reach
from kglink.encoders.encoder import Encoder, load_encoder
from kglink.encoders.name_space import NameSpace
from kglink.features import names
from kglink.mentions.finder import SpanFinder
from kglink.rankers.default.contexts import COLUMNS, Contexts
from kglink.rankers.default.judge import Judge
from kglink.rankers.default.scorer import FullScorer, QuickScorer
from kglink.rankers.folder import Saved
from kglink.rankers.logic.rule import Rule
from kglink.rankers.parts import Ranker


def build(saved: Saved, device: str) -> Ranker:
    encoder, threshold = encoder_of(saved, device), saved.settings["threshold"]
    space, first = name_space(saved, encoder), judge(saved, "first", names.COLUMNS)
    score = (
        FullScorer(first, contexts(saved, space), judge(saved, "second", COLUMNS))
        if space
        else QuickScorer(first)
    )
    return Ranker(finder(saved, encoder), reach(space), score, threshold)


def encoder_of(saved: Saved, device: str) -> Encoder | None:
    return load_encoder(name, device) if (name := saved.settings["encoder"]) else None


def finder(saved: Saved, encoder: Encoder | None) -> SpanFinder:
    return SpanFinder(part(saved.weights, "spans"), encoder, floor=0.0005 if encoder else 0.004)


def name_space(saved: Saved, encoder: Encoder | None) -> NameSpace | None:
    return NameSpace(encoder, part(saved.weights, "space")) if encoder else None


def reach(space: NameSpace | None) -> Reach:
    return Reach(30, Glossary(space)) if space else Reach(5, None)


def contexts(saved: Saved, space: NameSpace) -> Contexts:
    return Contexts(space, part(saved.weights, "towers"), part(saved.weights, "languages"))


def judge(saved: Saved, name: str, columns: Sequence[str]) -> Judge:
    """It reads `columns` by their names, and gives no weight to those that it did not learn."""
    settings, weights = saved.settings[name], part(saved.weights, name)
    hidden = np.zeros((len(columns), weights["hidden"].shape[1]))
    hidden[[columns.index(column) for column in settings["columns"]]] = weights["hidden"]
    rule = Rule.from_json(settings["rule"])
    return Judge(rule, settings["predicates"], weights | {"hidden": hidden})


def part(
    weights: Mapping[str, np.ndarray], name: str, dtype: type = np.float64
) -> dict[str, np.ndarray]:
    own = (key for key in weights if key.startswith(f"{name}."))
    return {key.removeprefix(f"{name}."): weights[key].astype(dtype) for key in own}


def shipped_finder(device: str, name: str = "default") -> SpanFinder:
    """The mention finder of a shipped ranker, for the rankers that have none of their own."""
    saved = Saved.read(name)
    return replace(finder(saved, encoder_of(saved, device)), floor=0.05)
