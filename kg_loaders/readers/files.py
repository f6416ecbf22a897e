"""Opens a file, compressed or not, as bytes or as text."""

import io
import json
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from isal.igzip_lib import IsalError
from xopen import xopen

from kg_loaders.errors import KglinkError
from kg_loaders.readers.bzip2 import Bzip2Reader

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

MAX_LINE = 64 << 20
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_DAMAGE: tuple[Any, ...] = (OSError, zlib.error, lzma.LZMAError, IsalError, ZstdError)
_UNDECODED = re.compile("[\0\udc80-\udcff]")
SAVE_AS_UTF8 = "Save it as UTF-8 text (in Excel, as 'CSV UTF-8')."


def suffix(path: Path) -> str:
    """The extension under that of the compression, in lower case."""
    path = Path(path.name.lower())
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix


def cut_short(file: object, line: int | None = None) -> KglinkError:
    place = f" in line {line}" if line else ""
    return KglinkError(f"{file} is cut short{place}. Download or export it again.")


def too_long(file: str, line: int) -> KglinkError:
    return KglinkError(f"{file}, line {line} is over {MAX_LINE >> 20} MB. Write one record a line.")


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[Any, Callable[[], int]]]:
    """The content of a file, and a function that tells how many stored bytes have been read."""
    try:
        with path.open("rb") as stored:
            if stored.seekable() and stored.peek(3).startswith(b"BZh"):
                with Bzip2Reader(path) as bzip2:
                    yield io.BufferedReader(bzip2), bzip2.position
            else:
                with xopen(stored, "rb", threads=0) as content:
                    yield content, stored.tell if stored.seekable() else lambda: 0
    except EOFError:
        raise cut_short(path) from None
    except UnicodeError:
        raise KglinkError(f"{path} is not UTF-8. {SAVE_AS_UTF8}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise KglinkError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except _DAMAGE as error:
        raise KglinkError(f"{path} is damaged ({error}). Download or export it again.") from None


def decoded(content: io.BufferedReader, errors: str = "strict") -> io.TextIOWrapper:
    """Decodes UTF-8, or UTF-16 as Excel writes it. A legacy code page could only be guessed."""
    return io.TextIOWrapper(content, json.detect_encoding(content.peek(4)[:4]), errors, newline="")


def text_lines(content: io.BufferedReader, file: str) -> Iterator[str]:
    text = decoded(content, "surrogateescape")
    try:
        for number in count(1):
            line = text.readline(MAX_LINE)
            if not line:
                return
            if len(line) == MAX_LINE:
                raise too_long(file, number)
            if ("\0" in line or not line.isascii()) and _UNDECODED.search(line):
                raise KglinkError(f"{file}, line {number} is not UTF-8 text. {SAVE_AS_UTF8}")
            yield line
    except UnicodeError:
        raise KglinkError(f"{file} is not UTF-8 text. {SAVE_AS_UTF8}") from None
    finally:
        if not text.closed:
            text.detach()  # the caller closes it
