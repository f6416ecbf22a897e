"""Works out which graph a user's `kg` stands for."""

import hashlib
import os
import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kg_loaders.home import cache_folder, data_folder
from kg_loaders.store import Store, is_store, locate
from kg_loaders.store.manifest import FORMAT, MANIFEST, Location

DEMO = Path(__file__).parent / "data" / "demo.ttl"
_QUICK_BYTES = 1 << 20  # so little is loaded without progress bars


def open_backend(kg: Any) -> KnowledgeGraph:
    if _is_path(kg):
        return _open_location(kg)
    if isinstance(kg, str):
        return _remote(kg)
    rdflib = sys.modules.get("rdflib")  # whoever has an rdflib graph has imported it
    if rdflib and isinstance(kg, rdflib.Graph):
        content = "".join(sorted(map(ascii, kg))).encode()
        digest = hashlib.sha256(content).hexdigest()
        return _cached_store(kg, "rdflib", digest, len(content) > _QUICK_BYTES)
    if all(hasattr(kg, name) for name in ("find", "entities", "relations")):
        return kg
    raise KglinkError(
        "kg must be a store's name or path, an RDF or table file, an rdflib.Graph, or a SPARQL "
        f"endpoint's URL, not {type(kg).__name__}."
    )


def kept_open(kg: Any) -> Any:
    """A local graph stays open, with its caches, until it is written again. Others pass through."""
    for file in (locate(kg) / MANIFEST, _file(kg)) if _is_path(kg) else ():
        if file.is_file():
            status = file.stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return _kept(kg, (file.absolute(), *stamp))
    return kg


@lru_cache(2)
def _kept(kg: Any, _stamp: object) -> KnowledgeGraph:
    return open_backend(kg)


def store_names() -> list[str]:
    return sorted(folder.name for folder in data_folder().glob("*") if is_store(folder))


def _is_path(kg: Any) -> bool:
    """A URL is never tried as one: it may hold a password."""
    return "://" not in kg if isinstance(kg, str) else isinstance(kg, os.PathLike)


def _file(kg: Location) -> Path:
    return DEMO if kg == "demo" else Path(kg).expanduser()


def _open_location(kg: Location) -> KnowledgeGraph:
    store = locate(kg)
    if is_store(store):
        return Store(store)
    if (file := _file(kg)).is_file():
        return _file_store(file)
    if store.exists():
        return Store(store)  # fails: what is left of a store must not give way to the network
    return _remote(kg)


def _remote(kg: Location) -> KnowledgeGraph:
    from kg_loaders import remote

    if isinstance(kg, str) and remote.is_remote(kg):
        return remote.connect(kg)
    name = re.sub(r"(?<=://).*", "…", os.fspath(kg))
    raise KglinkError(
        f"There is no store, file or endpoint {name!r}. The stores are: "
        f"{', '.join(dict.fromkeys([*store_names(), 'demo']))}. "
        "Build another with `kglink load NAME SOURCE...`."
    )


def _file_store(file: Path) -> Store:
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256")
    digest.update(bytes(file.resolve()))  # relative IRIs start from the file's place
    return _cached_store(file, file.name, digest.hexdigest(), file.stat().st_size > _QUICK_BYTES)


def _cached_store(source: Any, name: str, digest: str, progress: bool) -> Store:
    """The store of a source's content. It is built if it is missing or damaged."""
    folder = cache_folder() / "graphs" / f"{name[-60:]}-{FORMAT}-{digest[:20]}"
    if store := _whole_store(folder):
        return store

    from filelock import FileLock

    from kg_loaders.load import load

    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # the graph may be private
    with FileLock(f"{folder}.lock"):
        if not _whole_store(folder):  # another process may have built it meanwhile
            load(folder, source, progress=progress)
    return Store(folder)


def _whole_store(folder: Path) -> Store | None:
    try:
        return Store(folder)
    except KglinkError:
        return None
