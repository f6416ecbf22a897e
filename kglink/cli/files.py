"""Where a command's output goes."""

import glob
import io
import os
import shutil
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any, TextIO
from zlib import crc32

from kg_loaders.errors import KglinkError

# A lone surrogate is written as its escape, which is also how JSON spells it.
TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}


@contextmanager
def output_stream(target: str, inputs: Iterable[str] = ()) -> Iterator[TextIO]:
    """Standard output for "-". A file is replaced only once the new one is whole."""
    path = Path("/dev/stdout" if target == "-" else target).expanduser()
    if path.is_file() and any(_same_file(path, name) for name in inputs):
        raise KglinkError(f"{path.resolve()} is also the input. Write the output to another file.")
    if target == "-" or _same_file(path, "/dev/stdout"):  # the shell may have opened it to append
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(**TEXT)
        yield sys.stdout
        sys.stdout.flush()
    elif path.exists() and not path.is_file():  # a pipe or a device
        with path.open("w", **TEXT) as stream:
            yield stream
    else:
        with _exiting_on_sigterm(), _replacing(path.resolve()) as stream:
            yield stream


def _same_file(path: Path, other: str) -> bool:
    with suppress(OSError, RuntimeError):
        return path.samefile(Path(other).expanduser())
    return False


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    """Deletes the drafts that killed runs have left. Of two runs at once, the later one wins."""
    stem = f".{path.name[:50]}.{crc32(bytes(path)):08x}"
    draft = path.with_name(f"{stem}{token_hex(4)}.part")
    try:
        if path.exists():
            path.open("a").close()  # a write-protected file stays
        for earlier in path.parent.glob(f"{glob.escape(stem)}*.part"):
            earlier.unlink(missing_ok=True)
        with draft.open("x", **TEXT) as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if not draft.exists():
            raise KglinkError(f"A later run has taken over {path}. Give each its own --output.")
        draft.replace(path)
    except OSError as error:
        raise KglinkError(
            f"Cannot write {path}, which is as it was: {error.strerror}. "
            "Check the path, the free space and the access rights."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """So that `timeout` and `docker stop` leave as little behind as Ctrl-C does."""
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
