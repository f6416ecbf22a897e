"""The local store: a folder of memory-mapped arrays that opens at once."""

from kg_loaders.store.manifest import is_store, locate
from kg_loaders.store.store import Store

__all__ = ["Store", "is_store", "locate"]
