"""Unpacks bzip2 on several threads. The standard library's decoder would set the pace of a load."""

import atexit
import io
import os
import re
from pathlib import Path
from typing import Any

import indexed_bzip2

_EMPTY_STREAMS = re.compile(rb"(BZh[1-9]\x17rE8P\x90\0{4})*")
_THREADS = min(max(2, (os.cpu_count() or 1) // 2), 8)


class Bzip2Reader(io.RawIOBase):
    """Raises what `bz2.open` does, and never stops before the end of the file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = indexed_bzip2.open(str(path), _THREADS)
        atexit.register(self.close)  # threads that are left running abort the process

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._file.readinto(buffer)
        except (RuntimeError, ValueError) as error:
            kind = EOFError if "End of file" in str(error) else OSError
            raise kind(str(error).strip()) from None
        if not count:
            self._check_end()
        return count

    def _check_end(self) -> None:
        """The decoder takes a stream whose header is cut or damaged for the end of the file."""
        with self._path.open("rb") as stored:
            stored.seek(self.position())
            if not _EMPTY_STREAMS.fullmatch(stored.read(14 * 1000)):
                raise OSError("its end is not bzip2")

    def position(self) -> int:
        """How many stored bytes have been unpacked."""
        return self._file.tell_compressed() // 8

    def close(self) -> None:
        atexit.unregister(self.close)
        self._file.close()
        super().close()
