"""Sends a folder to every executor, also to those that start later."""

import tarfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pyspark import SparkFiles
from pyspark.sql import SparkSession
from xxhash import xxh3_64_hexdigest

_LOCK = threading.Lock()


@dataclass(frozen=True)
class Parcel:
    archive: str

    @property
    def folder(self) -> Path:
        """Where it lies on this machine."""
        return Path(SparkFiles.get(self.archive))


def ship(spark: SparkSession, folder: Path, entries: Iterable[Path]) -> Parcel:
    """Sends those entries of a folder, once an application unless they change."""
    files = sorted(
        path for entry in entries for path in (entry, *entry.rglob("*")) if path.is_file()
    )
    stamps = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    parcel = Parcel(f"kglink-{xxh3_64_hexdigest(ascii(stamps).encode())}.tar")
    context = spark.sparkContext
    # Executors fetch it for as long as the application runs, and then Spark deletes this folder.
    archive = Path(SparkFiles.getRootDirectory(), "kglink-outbox", parcel.archive)
    with _LOCK:
        if not any(sent.endswith(parcel.archive) for sent in context.listArchives):
            archive.parent.mkdir(exist_ok=True)
            with tarfile.open(archive, "w", dereference=True) as tar:
                for file in files:
                    tar.add(file, file.relative_to(folder).as_posix())
            context.addArchive(str(archive))
    return parcel
