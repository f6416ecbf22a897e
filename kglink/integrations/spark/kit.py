"""All that an executor needs to make the driver's linker, with no network and no home folder."""

import os
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from pyspark.sql import SparkSession

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kg_loaders.home import cache_folder
from kg_loaders.store import Store, is_store
from kg_loaders.store.manifest import MANIFEST
from kglink.encoders.quantised import prepared_folder
from kglink.integrations.spark.shipping import Parcel, ship
from kglink.linker import Linker
from kglink.rankers.folder import NAMES

_WITHOUT_ENCODER = ("fast", "prior")


@dataclass(frozen=True)
class Kit:
    store: Path | Parcel
    version: str  # of the store
    ranker: str | Path | Parcel
    device: str
    cache: Path | Parcel | None = None  # holds the prepared encoder


def pack(
    spark: SparkSession, store: KnowledgeGraph, ranker: str | Path, device: str, shared: bool
) -> Kit:
    if not isinstance(store, Store):
        raise KglinkError(
            f"Spark links against a local store, and {store.source} is none: a cluster would "
            "flood an endpoint. Build a store with `kglink load` or `kglink pull`."
        )
    trained = None if ranker in NAMES else Path(ranker).expanduser().resolve()
    kit = Kit(store.path, store.version, trained or ranker, device)
    if re.fullmatch(r"local(\[.*])?", spark.sparkContext.master or ""):
        return replace(kit, cache=cache_folder())
    if not shared:
        layers = [layer.folder for layer in store.snapshot().manifest.layers]
        entries = [store.path / name for name in (MANIFEST, *layers)]
        kit = replace(kit, store=ship(spark, store.path, entries))
    if trained:
        kit = replace(kit, ranker=ship(spark, trained, [trained]))
    if ranker not in _WITHOUT_ENCODER and prepared_folder().is_dir():
        kit = replace(kit, cache=ship(spark, cache_folder(), [prepared_folder()]))
    return kit


def linker_of(kit: Kit) -> Linker:
    """This process's linker. A task that is run again must find the graph of its first run."""
    linker = _open(kit)
    if linker.kg.backend.version != kit.version:
        raise KglinkError(
            f"The store {linker.kg.source} on this executor is not the one that the driver "
            "opened. If it was changed, call link_column again; if it is a copy, copy it again."
        )
    return linker


@lru_cache(4)
def _open(kit: Kit) -> Linker:
    if not is_store(store := _here(kit.store)):
        raise KglinkError(
            f"This executor has no store at {store}. Mount it there, or leave out shared=True."
        )
    if kit.cache and not prepared_folder().is_dir():  # an executor's own cache outlasts the job
        os.environ["KGLINK_CACHE"] = str(_here(kit.cache))
    return Linker(Store(store), _here(kit.ranker), kit.device)


def _here(place: str | Path | Parcel) -> str | Path:
    return place.folder if isinstance(place, Parcel) else place
