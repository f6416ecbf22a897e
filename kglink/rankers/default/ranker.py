"""Puts the parts together from their saved weights."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kglink.candidates.meanings import Meanings
from kglink.candidates.reach import Reach
from kglink.encoders.encoder import Encoder, load_encoder
from kglink.mentions.finder import SpanFinder
from kglink.rankers.default.judge import Judge
from kglink.rankers.default.scorer import Contexts, FullScorer, QuickScorer
from kglink.rankers.folder import Saved
from kglink.rankers.logic.rule import Rule
from kglink.rankers.parts import Ranker


def build(saved: Saved, device: str) -> Ranker:
    encoder = encoder_of(saved, device)
    score = (
        FullScorer(judge(saved, "first"), contexts(saved, encoder), judge(saved, "second"))
        if encoder
        else QuickScorer(judge(saved, "first"))
    )
    return Ranker(finder(saved, encoder), reach(encoder), score, saved.settings["threshold"])


def encoder_of(saved: Saved, device: str) -> Encoder | None:
    return load_encoder(name, device) if (name := saved.settings["encoder"]) else None


def finder(saved: Saved, encoder: Encoder | None) -> SpanFinder:
    return SpanFinder(part(saved.weights, "spans"), encoder, floor=0.0005 if encoder else 0.015)


def reach(encoder: Encoder | None) -> Reach:
    return Reach(30, Meanings(encoder)) if encoder else Reach(5, None)


def contexts(saved: Saved, encoder: Encoder) -> Contexts:
    return Contexts(encoder, part(saved.weights, "towers", np.float32))


def judge(saved: Saved, name: str) -> Judge:
    settings = saved.settings[name]
    return Judge(
        Rule.from_json(settings["rule"]), settings["predicates"], part(saved.weights, name)
    )


def part(
    weights: Mapping[str, np.ndarray], name: str, dtype: type = np.float64
) -> dict[str, np.ndarray]:
    own = (key for key in weights if key.startswith(f"{name}."))
    return {key.removeprefix(f"{name}."): weights[key].astype(dtype) for key in own}


def shipped_finder(device: str, name: str = "default") -> SpanFinder:
    """The mention finder of a shipped ranker, for the rankers that have none of their own."""
    saved = Saved.read(name)
    return replace(finder(saved, encoder_of(saved, device)), floor=0.05)
