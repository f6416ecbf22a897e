"""Links a column of a pandas data frame."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from kg_loaders.errors import KglinkError
from kglink.extras import needs_extra
from kglink.linker import Linker

if TYPE_CHECKING:
    import pandas as pd

    from kglink.integrations.columns import Context


def link_column(
    frame: "pd.DataFrame",
    column: Hashable,
    kg: Any = "wikidata",
    *,
    context: "Context" = None,
    whole: bool = False,
    entities: bool = False,
    progress: bool = True,
    **options: Any,
) -> "pd.DataFrame":
    """The frame with a row for each link in `column`, or one row for a text that has none.

    `kg` may be a `Linker`. `context` names the columns that are evidence, by default all the
    others; as a mapping, it gives the property that each holds. With `whole`, each cell is one
    name, so the rows stay as they are. With `entities`, there is a row for each entity of a text,
    the most salient first. `options` are those of `Linker.link_many`.
    """
    with needs_extra("pandas"):  # only here, so that `from kglink import *` needs no extra
        import pandas as pd

        from kglink.integrations.columns import Columns

    if not isinstance(frame, pd.DataFrame):
        raise KglinkError(
            f"The frame must be a pandas DataFrame, not {type(frame)}. "
            "For Spark's, use kglink.integrations.spark.link_column."
        )
    columns = Columns.among(list(frame.columns), column, context, whole, entities)
    linker = kg if isinstance(kg, Linker) else Linker(kg)
    rows = frame.iloc[:, columns.places].itertuples(index=False, name=None)
    numbers, links = columns.link(linker, rows, progress, **options)
    nullable = {
        pa.string(): pd.StringDtype(),
        pa.int64(): pd.Int64Dtype(),
        pa.float64(): pd.Float64Dtype(),
    }
    named = links.rename_columns(columns.names(frame.columns)).to_pandas(types_mapper=nullable.get)
    return frame.iloc[numbers].assign(**{name: named[name].array for name in named})
