"""A ranker is a choice of parts for the one pipeline. Each part takes a batch and fills it in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from kg_loaders.graph import KnowledgeGraph
from kglink.document import Document


class Stage(Protocol):
    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph, /) -> None: ...


@dataclass(frozen=True)
class Ranker:
    find_mentions: Stage  # sets `Document.mentions`; skipped where the user gave them
    find_candidates: Stage  # sets `Mention.options`
    score: Stage  # sets each option's probability and evidence; may drop hopeless options
    threshold: float  # the least score that makes a link, unless the user chooses
    calibrated: bool = True  # whether scores were fitted to how often links are right
