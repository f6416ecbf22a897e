"""Opens a file, compressed or not."""

import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from isal.igzip_lib import IsalError
from xopen import xopen

from kg_loaders.errors import KglinkError

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

Progress = Callable[[int], object]
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def suffix(path: Path) -> str:
    """The extension under that of the compression, in lower case."""
    path = Path(path.name.lower())
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix


def cut_short(name: object) -> KglinkError:
    return KglinkError(f"{name} is cut short. Download or export it again.")


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[BinaryIO, Callable[[], int]]]:
    """The content of a file, and a function that tells how many stored bytes have been read."""
    try:
        with path.open("rb") as stored, xopen(stored, "rb", threads=0) as content:
            yield cast(BinaryIO, content), stored.tell
    except EOFError:
        raise cut_short(path) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise KglinkError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (OSError, zlib.error, lzma.LZMAError, IsalError, ZstdError) as error:
        raise KglinkError(f"{path} is damaged ({error}). Download or export it again.") from None


def head(path: Path, size: int = 1 << 18) -> bytes:
    with unpacked(path) as (content, _):
        return content.read(size)
