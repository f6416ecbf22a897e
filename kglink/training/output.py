"""The folder that training writes: it changes in one step, once the new ranker is whole."""

import ctypes
import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kg_loaders.errors import KglinkError
from kglink.cache import flush
from kglink.rankers.folder import MANIFEST, WEIGHTS, Saved

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def unused_folder() -> Path:
    """`ranker`, or else the first of `ranker-2`, `ranker-3`... that does not exist."""
    folders = (Path(f"ranker-{number}" if number > 1 else "ranker") for number in count(1))
    return next(folder for folder in folders if not folder.exists())


@contextmanager
def workspace(output: Path) -> Iterator[Path]:
    """A folder beside `output` for one run at a time. It outlives a run that does not finish."""
    _check_replaceable(output)
    work = output.with_name(f".{output.name}.kglink-training")
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(timeout=0)
    except Timeout as error:
        raise KglinkError(
            f"Another run is training {output}. Wait for it, or choose another output."
        ) from error
    with lock:
        if (work / "earlier").exists() and not output.exists():  # killed between two renames
            (work / "earlier").rename(output)
        yield work
        shutil.rmtree(work, ignore_errors=True)


def publish(saved: Saved, draft: Path, output: Path, work: Path) -> None:
    """Completes a copy of `draft` and makes it `output`. Files that the user put there stay."""
    _check_replaceable(output)
    new = work / "new"
    shutil.rmtree(new, ignore_errors=True)
    files = [path.relative_to(draft).as_posix() for path in _files_in(draft)]
    replace(saved, folder=draft, files=files).write(new)
    for path in _files_in(new):
        flush(path)
    if not output.exists():
        new.rename(output)
        return
    own = [*_own_files(output), *_own_files(new)]
    shutil.copytree(
        output,
        new,
        symlinks=True,
        ignore=lambda folder, _: own if Path(folder) == output else (),
        dirs_exist_ok=True,
    )
    if not _exchange(new, output):
        shutil.rmtree(work / "earlier", ignore_errors=True)
        output.rename(work / "earlier")
        new.rename(output)


def save_model(model: Any, tokenizer: Any, folder: Path) -> None:
    """Writes a Hugging Face model to a new folder, whole or not at all."""
    draft = folder.with_name(f"{folder.name}.draft")
    try:
        model.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
    except Exception as error:  # on a full disk, tokenizers raises nothing narrower
        raise OSError(str(error)) from error
    draft.rename(folder)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _check_replaceable(output: Path) -> None:
    if output.is_mount() or Path.cwd().is_relative_to(output):
        raise KglinkError(f"{output} is in use, so it cannot be replaced. Name a folder inside it.")
    if output.exists() and not _own_files(output) and (output.is_file() or any(output.iterdir())):
        raise KglinkError(f"{output} exists and is not a ranker. Choose another output folder.")


def _own_files(folder: Path) -> list[str]:
    """The names that training wrote in a folder: none, unless it holds a ranker."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if {"format", "kind"} <= manifest.keys():
            files = (part for part in manifest.get("checksums", ()) if part != "settings")
            return [MANIFEST, WEIGHTS, *(file.partition("/")[0] for file in files)]
    except (OSError, ValueError, TypeError, AttributeError):
        pass
    return []


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, where the system can. Python has no call for it."""
    rename = sys.platform == "linux" and getattr(ctypes.CDLL(None), "renameat2", None)
    paths = _AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second)
    return rename(*paths, _RENAME_EXCHANGE) == 0 if rename else False
