"""The one file that says what a store consists of. Replacing it switches the store at once."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from kg_loaders.errors import KglinkError
from kg_loaders.home import data_folder

FORMAT = 2  # format 1 has no anchors
MANIFEST = "kglink-store.json"

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class LayerRecord:
    folder: str
    files: dict[str, int]  # their sizes
    top_prior: float = 1.0


@dataclass(frozen=True)
class Manifest:
    layers: list[LayerRecord]  # the oldest first
    history: list[dict[str, Any]]  # one entry for each load, add and remove
    options: dict[str, str] = field(default_factory=dict)  # the load's, which `add` reuses
    format: int = FORMAT
    anchors: LayerRecord | None = None

    @property
    def folders(self) -> list[LayerRecord]:
        return [*self.layers, *filter(None, [self.anchors])]


def locate(kg: Location) -> Path:
    """A bare name stands for a store in the data folder; anything else is a path."""
    if isinstance(kg, str) and not kg.strip():
        raise KglinkError("The store's name is empty. Give a name such as 'wikidata', or a path.")
    if isinstance(kg, str) and kg == Path(kg).name and kg not in ("..", "~"):
        here, named = Path(kg), data_folder() / kg
        return (here if is_store(here) and not is_store(named) else named).absolute()
    return Path(kg).expanduser().absolute()


def is_store(path: Location) -> bool:
    return (Path(path) / MANIFEST).is_file()


def damaged(file: Path, problem: str) -> KglinkError:
    return KglinkError(
        f"The store is damaged: {file} {problem}. "
        "Restore it from a copy, or build it again with `kglink load`."
    )


def read(store: Path) -> Manifest:
    file = store / MANIFEST
    try:
        content = orjson.loads(file.read_bytes())
        if content["format"] > FORMAT:
            raise KglinkError(
                f"{file} is of store format {content['format']}, and this kglink reads up to "
                f"{FORMAT}. Upgrade kglink, or build it again with `kglink load`."
            )
        layers = [LayerRecord(**layer) for layer in content["layers"]]
        if not layers:
            raise damaged(file, "lists no layer")
        anchors = content.get("anchors") and LayerRecord(**content["anchors"])
        return Manifest(**{**content, "layers": layers, "anchors": anchors})
    except (FileNotFoundError, NotADirectoryError):
        raise KglinkError(
            f"There is no store at {store} (no {MANIFEST}). Build it with `kglink load`, "
            "which resumes if it was interrupted. `kglink info` lists the stores."
        ) from None
    except OSError as error:
        raise KglinkError(f"Cannot read {file}: {error.strerror}. Check its access.") from None
    except (ValueError, KeyError, TypeError):
        raise damaged(file, "is not a manifest") from None
