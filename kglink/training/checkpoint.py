"""Finished steps of a training run, kept so that an interrupted run can go on."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from kglink.training.output import flush

_STATE = "(state)"


class Step(NamedTuple):
    arrays: Mapping[str, np.ndarray]
    state: Any = None  # anything that JSON can hold


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    def save(self, name: str, step: Step) -> None:
        """Replaces the step of this name, wholly or not at all."""
        arrays = {key: np.asarray(array, order="C") for key, array in step.arrays.items()}
        arrays[_STATE] = np.frombuffer(json.dumps(step.state).encode(), np.uint8)
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self._path(name).with_suffix(".draft")
        save_file(arrays, draft)
        flush(draft)
        draft.replace(self._path(name))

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
