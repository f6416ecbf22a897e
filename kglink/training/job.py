"""What a trainer is given.

A trainer's module has `PRESETS`, which maps names to frozen dataclasses of options, and
`train(job: Job) -> Saved`. The preset that is named like the ranker is the one used by default.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tqdm import tqdm

from kg_loaders.graph import KnowledgeGraph
from kglink.cache import save_arrays
from kglink.evaluation.gold import Example

Options = TypeVar("Options")
T = TypeVar("T")

_STATE = "(state)"


class Step(NamedTuple):
    arrays: Mapping[str, np.ndarray]
    state: Any = None  # anything that JSON can hold


@dataclass(frozen=True)
class Checkpoint:
    """Finished steps of a training run, kept so that an interrupted run can go on."""

    folder: Path

    def save(self, name: str, step: Step) -> None:
        """Replaces the step of this name, wholly or not at all."""
        state = np.frombuffer(json.dumps(step.state).encode(), np.uint8)
        self.folder.mkdir(parents=True, exist_ok=True)
        save_arrays({**step.arrays, _STATE: state}, self._path(name))

    def load(self, name: str) -> Step | None:
        """None if the step is still to be done, or was damaged and must be done again."""
        try:
            arrays = load_file(self._path(name))
            return Step(arrays, json.loads(arrays.pop(_STATE).tobytes()))
        except (FileNotFoundError, SafetensorError, KeyError, ValueError):
            return None

    def once(self, name: str, work: Callable[[], Step]) -> Step:
        """The saved step, or else the result of `work`, which is then saved."""
        if (step := self.load(name)) is None:
            self.save(name, step := work())
        return step

    def _path(self, name: str) -> Path:
        return self.folder / f"{quote(name, safe=' ')}.safetensors"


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
