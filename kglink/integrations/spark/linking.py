"""Links a column of a Spark data frame."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from kglink.integrations.columns import Columns, Context
from kglink.integrations.spark.kit import Kit, linker_of, pack
from kglink.linker import Linker


def link_column(
    frame: DataFrame,
    column: str,
    kg: Any,
    *,
    ranker: str | Path = "default",
    device: str = "cpu",
    shared: bool = False,
    context: Context = None,
    whole: bool = False,
    entities: bool = False,
    **options: Any,
) -> DataFrame:
    """What `kglink.link_column` gives for a pandas frame, computed lazily on the executors.

    The store is sent to them, unless it is `shared`: at the same path on every machine.
    """
    columns = Columns.among(frame.columns, column, context, whole, entities)
    linker = Linker(kg, ranker, "cpu")  # prepares the encoder that the executors get
    list(linker.link_many([], **options))  # a bad option fails here, not in every task
    kit = pack(frame.sparkSession, linker.kg.backend, ranker, device, shared)
    # mapInArrow looks columns up by name, which fails on a dot or a namesake.
    numbered = frame.toDF(*(f"_{place}" for place in range(len(frame.columns))))
    schema = StructType([*numbered.schema, *from_arrow_schema(columns.schema)])
    linked = numbered.mapInArrow(partial(_link, kit, columns, options), schema)
    return linked.toDF(*frame.columns, *columns.names([name.lower() for name in frame.columns]))


def _link(
    kit: Kit, columns: Columns, options: dict[str, Any], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        rows = zip(*(batch[place].to_pylist() for place in columns.places), strict=True)
        numbers, links = columns.link(linker_of(kit), rows, progress=False, **options)
        own = batch.take(pa.array(numbers, pa.int64()))
        yield pa.record_batch(
            [*own.columns, *links.columns], [*own.schema.names, *links.schema.names]
        )
