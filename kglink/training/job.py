"""What a trainer is given.

A trainer's module has `PRESETS`, which maps names to frozen dataclasses of options, and
`train(job: Job) -> Saved`. The preset that is named like the ranker is the one used by default.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from tqdm import tqdm

from kg_loaders.graph import KnowledgeGraph
from kglink.evaluation.gold import Example
from kglink.training.checkpoint import Checkpoint

Options = TypeVar("Options")
T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[Options]):
    kg: KnowledgeGraph
    train: Sequence[Example]  # aligned; a link that could not be placed has no span
    dev: Sequence[Example]  # likewise; empty only if no gold was given
    options: Options  # the preset, with the user's changes
    checkpoint: Checkpoint
    folder: Path  # becomes the ranker's folder: further files go here, and survive an interruption
    seed: int = 0
    device: str = "cpu"  # never "auto"
    show_progress: bool = True

    def progress(self, items: Iterable[T], title: str) -> Iterable[T]:
        return tqdm(items, title, disable=not self.show_progress, mininterval=1)
