"""A trained ranker on disk: JSON and safetensors, and nothing that runs."""

import importlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from kg_loaders.errors import KglinkError
from kglink.rankers.parts import Ranker

FORMAT = 1
MANIFEST, WEIGHTS = "ranker.json", "weights.safetensors"
SHIPPED = Path(__file__).parents[1] / "weights"
NAMES = ("default", "fast", "prior", "xlnn", "matcher")
# Each module has `build(saved: Saved, device: str) -> Ranker`.
_MODULES = {"default": "default.ranker", "matcher": "matcher.ranker", "xlnn": "xlnn.ranker"}


@dataclass(frozen=True)
class Saved:
    kind: str
    settings: Mapping[str, Any]  # what building the ranker needs
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)
    training: Mapping[str, Any] = field(default_factory=dict)  # the data and options that made it
    folder: Path | None = None  # where it was read from; a fine-tuned encoder lies below it

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        (folder / WEIGHTS).write_bytes(save(arrays))
        manifest = {
            "format": FORMAT,
            "kind": self.kind,
            "settings": self.settings,
            "training": self.training,
        }
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, ranker: str | Path) -> "Saved":
        """Reads a shipped ranker by its name, or a trained one by its folder."""
        folder = SHIPPED / ranker if ranker in NAMES else Path(ranker).expanduser()
        if not (folder / MANIFEST).is_file():
            raise KglinkError(
                f"{str(ranker)!r} is not a ranker. Choose from {', '.join(NAMES)}, "
                "or name a folder that `kglink train` wrote."
            )
        try:
            manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8-sig"))
            if manifest["format"] > FORMAT or manifest["kind"] not in _MODULES:
                raise KglinkError(f"{folder} was written by a newer kglink. Upgrade kglink.")
            weights = load_file(folder / WEIGHTS)
            return cls(
                manifest["kind"], manifest["settings"], weights, manifest["training"], folder
            )
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise KglinkError(
                f"The ranker in {folder} is damaged ({error}). Copy or train it again."
            ) from error

    def build(self, device: str = "auto") -> Ranker:
        return importlib.import_module(f"kglink.rankers.{_MODULES[self.kind]}").build(self, device)


def load_ranker(ranker: str | Path, device: str = "auto") -> Ranker:
    """A ranker stays loaded, with its caches, until its folder is written again."""
    manifest = Path(ranker).expanduser().resolve() / MANIFEST
    trained = ranker not in NAMES and manifest.is_file()
    return _load(ranker, device, trained and (manifest, manifest.stat().st_mtime_ns))


@lru_cache(8)
def _load(ranker: str | Path, device: str, _stamp: object) -> Ranker:
    if ranker == "prior":
        from kglink.rankers import prior

        return prior.build()
    return Saved.read(ranker).build(device)
