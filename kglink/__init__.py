"""Link the names in short text, in any language, to Wikidata, DBpedia or your own graph."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kg_loaders.errors import KglinkError as KglinkError
    from kg_loaders.load import remove as remove
    from kg_loaders.remote import connect as connect
    from kg_loaders.remote.pull import pull as pull
    from kglink.evaluation.evaluate import evaluate as evaluate
    from kglink.graph import open_kg as open_kg
    from kglink.integrations.pandas import link_column as link_column
    from kglink.linker import Linker as Linker
    from kglink.linker import link as link
    from kglink.loading import add as add
    from kglink.loading import load as load
    from kglink.results import Link as Link
    from kglink.results import Result as Result
    from kglink.training.train import train as train

# Each name is imported on first use, so that `import kglink` costs nothing.
_HOMES = {
    "KglinkError": "kg_loaders.errors",
    "Link": "kglink.results",
    "Linker": "kglink.linker",
    "Result": "kglink.results",
    "add": "kglink.loading",
    "connect": "kg_loaders.remote",
    "evaluate": "kglink.evaluation.evaluate",
    "link": "kglink.linker",
    "link_column": "kglink.integrations.pandas",
    "load": "kglink.loading",
    "open_kg": "kglink.graph",
    "pull": "kg_loaders.remote.pull",
    "remove": "kg_loaders.load",
    "train": "kglink.training.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("kglink")
    if name not in _HOMES:
        raise AttributeError(f"module 'kglink' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
