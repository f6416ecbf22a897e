"""Where a command's output goes."""

import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any, TextIO

from kg_loaders.errors import KglinkError

# A lone surrogate is written as its escape, which is also how JSON spells it.
TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}


@contextmanager
def output_stream(target: str, inputs: Iterable[str] = ()) -> Iterator[TextIO]:
    """Standard output for "-". A file is replaced only once the new one is whole."""
    path = Path(target).expanduser()
    if target == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(**TEXT)
        yield sys.stdout
        sys.stdout.flush()
    elif path.exists() and not path.is_file():  # a pipe or a device
        with path.open("w", **TEXT) as stream:
            yield stream
    elif path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise KglinkError(f"{target} is also the input. Write the output to another file.")
    else:
        with _replacing(path.resolve()) as stream:
            yield stream


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    draft = path.with_name(f".{path.name[:50]}.{token_hex(4)}.part")
    try:
        with draft.open("x", **TEXT) as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise KglinkError(f"Cannot write {path}: {error.strerror}. It is as it was.") from error
    finally:
        draft.unlink(missing_ok=True)
