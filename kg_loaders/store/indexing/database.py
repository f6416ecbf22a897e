"""DuckDB, set up to sort, group and join on disk within a small amount of memory."""

import glob
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from kg_loaders.errors import KglinkError

MEGABYTES_A_THREAD = 200
_MOST_THREADS = 16
_USUAL_MEGABYTES = 2_600  # keeps the whole process under 4 GB
_MOST_MEGABYTES = 32_000
_BATCH_ROWS = 50_000

T = TypeVar("T")


def among(numbers: Collection[int]) -> str:
    return "(" + ", ".join(f"{number:d}" for number in numbers) + ")" if numbers else "(NULL)"


class Database:
    """Give each statement one large sort, group or join: those of one statement share memory.

    A join builds its hash table from the right side, so put the smaller one there.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, threads: int) -> None:
        self._connection, self.threads = connection, threads

    def view(self, name: str, parquet_files: list[str]) -> None:
        """Adds the column `place`, which numbers the rows in the order of the files."""
        patterns = [*map(glob.escape, parquet_files)]
        rows = self._connection.read_parquet(patterns, hive_partitioning=False)
        rows.project("*, file_index << 32 | file_row_number::UBIGINT AS place").create_view(name)

    def run(self, script: str) -> None:
        for statement in script.split(";"):
            self.column(statement)

    def column(self, query: str) -> list[Any]:
        return [row[0] for row in self._with_room(lambda db: db.execute(query).fetchall())]

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        def start(db: duckdb.DuckDBPyConnection) -> Iterator[pa.RecordBatch]:
            reader = filter(len, db.sql(query).to_arrow_reader(_BATCH_ROWS))
            return chain([*islice(reader, 1)], reader)  # the first batch needs the whole sort

        return self._with_room(start)

    def _with_room(self, step: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
        """Even on disk, a step needs one partition in memory. If that fails, it gets more."""
        megabytes = min(max(2, self.threads) * MEGABYTES_A_THREAD, _USUAL_MEGABYTES)
        while True:
            try:
                self._connection.execute(f"SET memory_limit = '{megabytes}MB'")
                return step(self._connection)
            except (duckdb.Error, OSError) as error:  # it comes in several classes
                if "SET memory_limit" not in str(error) or "max_temp_directory_size" in str(error):
                    raise
                megabytes *= 2
                if megabytes > _MOST_MEGABYTES:
                    raise KglinkError(
                        "Indexing ran out of memory. Narrow the load, or run it again with "
                        "fewer --workers; it resumes."
                    ) from error


@contextmanager
def database(spill: Path, workers: int) -> Iterator[Database]:
    threads = min(workers, _MOST_THREADS)
    config: dict[str, Any] = {
        "threads": threads,
        "temp_directory": str(spill),
        "preserve_insertion_order": False,
        "enable_external_file_cache": False,
        # They judge the size of all shards by the first, and would hash the larger side of a join.
        "disabled_optimizers": "join_order,build_side_probe_side",
        "autoinstall_known_extensions": False,
    }
    try:
        with duckdb.connect(config=config) as connection:
            # Jupyter without ipywidgets has the bar off already, and refuses to set it at all.
            with suppress(duckdb.InvalidInputException):
                connection.execute("SET enable_progress_bar = false")
            yield Database(connection, threads)
    except duckdb.OperationalError as error:  # such as a full disk
        raise OSError(str(error).partition("\n")[0]) from error
