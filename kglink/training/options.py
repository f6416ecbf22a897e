"""A trainer's options: a preset with the user's changes, and the record of them."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import fields, replace
from math import inf
from pathlib import Path
from typing import Any

from kg_loaders.errors import KglinkError


def choose(presets: Mapping[str, Any], preset: str, changes: Mapping[str, Any]) -> Any:
    if preset not in presets:
        raise KglinkError(f"{preset!r} is not a preset. Choose from {', '.join(presets)}.")
    usual = as_dict(presets[preset])
    if unknown := sorted(changes.keys() - usual.keys()):
        raise KglinkError(f"{unknown[0]!r} is not an option. Choose from {', '.join(usual)}.")
    return replace(presets[preset], **{k: _like(k, v, usual[k]) for k, v in changes.items()})


def check_least(options: Any, least: Mapping[str, int]) -> None:
    for name, bound in least.items():
        if (value := getattr(options, name)) < bound:
            raise KglinkError(f"{name} is {value}, but must be {bound} or more.")


def as_dict(options: Any) -> dict[str, Any]:
    return {field.name: getattr(options, field.name) for field in fields(options)}


def recorded(value: Any) -> Any:
    """A value as JSON. A file or folder is given by its name and hash, not by where it lies."""
    if isinstance(value, Mapping):
        return {str(name): recorded(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(item) for item in value]
    if isinstance(value, str | os.PathLike) and os.path.exists(value):  # noqa: PTH110 (any text)
        return {"name": Path(value).resolve().name, "sha256": digest(Path(value))}
    return value if isinstance(value, int | float | None) else str(value)


def digest(path: Path) -> str:
    """The SHA-256 of a file, or of the files directly in a folder."""
    if path.is_dir():
        parts = [digest(file) for file in sorted(path.iterdir()) if file.is_file()]
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _like(name: str, value: Any, usual: Any) -> Any:
    """The value, as the same kind of thing as the preset's."""
    if isinstance(usual, tuple):
        items = [*filter(None, value.split(","))] if isinstance(value, str) else value
        items = items if isinstance(items, list | tuple) else [items]
        return tuple(_like(name, item, usual[0] if usual else None) for item in items)
    if isinstance(value, os.PathLike):
        value = str(Path(value).expanduser())
    if isinstance(usual, float) and type(value) is int:
        value = float(value)
    if isinstance(usual, int | float | str) and type(value) is not type(usual):
        raise KglinkError(f"{name} is {value!r}, but must be like {usual!r}.")
    if isinstance(value, int | float) and not 0 <= value < inf:
        raise KglinkError(f"{name} is {value!r}, but must be a number from 0 up.")
    return value
