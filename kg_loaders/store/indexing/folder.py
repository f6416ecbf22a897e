"""Guards a store's folder while it is written: one writer, and nothing seen until it is whole."""

import logging
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import orjson

from kg_loaders.errors import KglinkError
from kg_loaders.store.integrity import seal
from kg_loaders.store.manifest import MANIFEST, Manifest, is_store

_LOCK = "kglink-store.lock"
_WORK = "kglink-unfinished"
_SCRATCH = re.compile(rf"{_WORK}|(layer|kglink-discarded)-[0-9a-f]{{16}}")
_FEW_SHARDS = 10  # are not worth keeping after an error

log = logging.getLogger("kglink")


class StoreFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._is_new = path, not path.exists()
        self.work = path / _WORK
        self.shards, self.spill = self.work / "shards", self.work / "spill"

    def new_layer(self) -> Path:
        layer = self.work / "layer"
        layer.mkdir()
        return layer

    def keep(self, layer: Path) -> tuple[str, dict[str, int]]:
        """Flushes a finished layer and moves it into the store. Gives its name and its files."""
        sizes = seal(layer)
        flush_folder(layer)
        name = f"layer-{secrets.token_hex(8)}"
        layer.rename(self.path / name)
        return name, sizes

    def commit(self, manifest: Manifest) -> None:
        """Switches to the new layers. Open readers keep their maps of the deleted ones."""
        draft = self.work / MANIFEST
        draft.write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
        _flush(draft)
        _flush(self.path)
        draft.replace(self.path / MANIFEST)
        _flush(self.path)
        used = {layer.folder for layer in manifest.folders}
        for entry in self.path.iterdir():
            if _is_scratch(entry) and entry.name not in used:
                discard(entry)

    def drop_all_but_shards(self) -> None:
        for leftover in (self.spill, self.work / "layer"):
            shutil.rmtree(leftover, ignore_errors=True)

    def tidy_after_error(self) -> None:
        """Leaves no trace, unless there is work that a rerun would be glad of."""
        if len([*self.shards.glob("*")]) <= _FEW_SHARDS:
            discard(self.work)
            if self._is_new and all(e.name == _LOCK or _is_scratch(e) for e in self.path.iterdir()):
                shutil.rmtree(self.path, ignore_errors=True)


def _is_scratch(entry: Path) -> bool:
    return bool(_SCRATCH.fullmatch(entry.name))


def discard(folder: Path) -> None:
    """Renames it first, so that a kill leaves no half of a shard to be taken for a whole one."""
    with suppress(OSError):
        shutil.rmtree(folder.rename(folder.with_name(f"kglink-discarded-{secrets.token_hex(8)}")))


def flush_folder(folder: Path) -> None:
    """Makes a folder's files outlast a power cut."""
    for entry in [*folder.iterdir(), folder]:
        _flush(entry)


def _flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _check_is_ours(path: Path) -> None:
    if is_store(path) or not path.exists():
        return
    own = (_LOCK, MANIFEST)
    if not path.is_dir() or not all(e.name in own or _is_scratch(e) for e in path.iterdir()):
        raise KglinkError(
            f"{path} exists and is not a store, so it was left alone. "
            "Choose another name, or a new or empty folder."
        )


@contextmanager
def writing(path: Path) -> Iterator[StoreFolder]:
    """Waits for other writers. After a failure, finished shards stay for the next run."""
    try:
        folder = StoreFolder(path)
        _check_is_ours(path)
        path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / _LOCK)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            log.warning("Waiting for another writer of %s.", path)
            lock.acquire()
        try:
            folder.drop_all_but_shards()
            yield folder
        except (KglinkError, OSError):
            folder.tidy_after_error()
            raise
        finally:
            folder.drop_all_but_shards()
            lock.release()
    except OSError as error:
        raise KglinkError(
            f"Cannot write the store {path}, which is as it was: {error}. "
            "Check the free space and the access rights, then run the command again; it resumes."
        ) from error
