"""A trained ranker on disk: JSON and safetensors, and nothing that runs."""

import hashlib
import importlib
import json
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from xxhash import xxh3_64

from kg_loaders.errors import KglinkError
from kglink.rankers.parts import Ranker

FORMAT = 2
MANIFEST, WEIGHTS = "ranker.json", "weights.safetensors"
OWN = "./"  # begins the name of a model that lies in the ranker's folder
SHIPPED = Path(__file__).parents[1] / "weights"
NAMES = ("default", "fast", "prior", "xlnn", "matcher")
KINDS = ("default", "matcher", "xlnn")  # each has `KIND.ranker.build(saved, device) -> Ranker`
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError


@dataclass(frozen=True)
class Saved:
    kind: str
    settings: Mapping[str, Any]  # what building the ranker needs
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)
    training: Mapping[str, Any] = field(default_factory=dict)  # the data and options that made it
    folder: Path = Path()  # where it was read from
    files: Sequence[str] = ()  # its further files there, such as a fine-tuned encoder's
    format: int = FORMAT

    def write(self, folder: str | Path) -> None:
        folder = Path(folder).expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in self.files if folder != self.folder else ():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.folder / name, folder / name)
        arrays = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        (folder / WEIGHTS).write_bytes(save(arrays))
        manifest = {
            "format": self.format,
            "kind": self.kind,
            "settings": self.settings,
            "training": self.training,
        }
        parts = ("settings", WEIGHTS, *self.files)
        manifest["checksums"] = {part: _checksum(part, manifest, folder) for part in parts}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, ranker: str | Path) -> "Saved":
        """Reads a shipped ranker by its name, or a trained one by its folder."""
        folder = (SHIPPED / ranker if ranker in NAMES else Path(ranker).expanduser()).resolve()
        if not any((folder / name).is_file() for name in (MANIFEST, WEIGHTS)):
            raise KglinkError(
                f"{str(ranker)!r} is not a ranker. Choose from {', '.join(NAMES)}, "
                "or name a folder that `kglink train` wrote."
            )
        with blaming(folder):
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT or manifest["kind"] not in KINDS:
                raise KglinkError("It was written by a newer kglink. Upgrade kglink.")
            checksums = manifest.get("checksums", {})
            for part, checksum in checksums.items():
                if _checksum(part, manifest, folder) != checksum:
                    raise KglinkError(
                        f"It is damaged: the checksum of {part} is wrong. Copy or train it again. "
                        f"To keep an edit of your own, delete that checksum from {MANIFEST}."
                    )
            files = [part for part in checksums if part not in ("settings", WEIGHTS)]
            kind, settings, training = (manifest[key] for key in ("kind", "settings", "training"))
            weights = load_file(folder / WEIGHTS)
            return cls(kind, settings, weights, training, folder, files, manifest["format"])

    def build(self, device: str = "auto") -> Ranker:
        self.check_current()
        return importlib.import_module(f"kglink.rankers.{self.kind}.ranker").build(self, device)

    def check_current(self) -> None:
        if self.kind == "default" and self.format == 1:
            raise KglinkError(
                "It was trained for the scorer of kglink 0.1. Rebuild it, with the same graph and "
                f"gold, by running: kglink train --from {shlex.quote(str(self.folder))}"
            )


def located(model: str, folder: Path) -> str:
    """A model's name as its library takes it."""
    return str(folder / model) if model.startswith(OWN) else model


@contextmanager
def blaming(folder: Path) -> Iterator[None]:
    """Names the ranker in any error that its contents cause."""
    problem = f"The ranker in {folder} cannot be loaded."
    try:
        yield
    except (FileNotFoundError, SafetensorError, *_MALFORMED) as error:
        cause = f"{type(error).__name__}: {error}"
        raise KglinkError(f"{problem} It is damaged ({cause}). Copy or train it again.") from error
    except (KglinkError, OSError) as error:
        raise KglinkError(f"{problem} {error}") from error


def load_ranker(ranker: str | Path, device: str = "auto") -> Ranker:
    """A ranker stays loaded, with its caches, until its folder is written again."""
    manifest = Path(ranker).expanduser().resolve() / MANIFEST
    trained = ranker not in NAMES and manifest.is_file()
    return _load(ranker, device, trained and (manifest, manifest.stat().st_mtime_ns))


@lru_cache(8)
def _load(ranker: str | Path, device: str, _stamp: object) -> Ranker:
    if ranker == "prior":
        return importlib.import_module("kglink.rankers.prior").build()
    saved = Saved.read(ranker)
    if ranker in NAMES:  # whatever fails then, such as a download, is not the folder's fault
        return saved.build(device)
    with blaming(saved.folder):
        return saved.build(device)


def _checksum(part: str, manifest: Mapping[str, Any], folder: Path) -> str:
    if part == "settings":
        text = json.dumps([manifest["kind"], manifest["settings"]], sort_keys=True)
        return xxh3_64(text.encode()).hexdigest()
    if Path(part).anchor or ".." in Path(part).parts:
        raise ValueError(f"{part} lies outside it")
    with (folder / part).open("rb") as file:
        return hashlib.file_digest(file, xxh3_64).hexdigest()
