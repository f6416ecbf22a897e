"""Builds a local store from part of an endpoint."""

import csv
import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder
from kg_loaders.load import load
from kg_loaders.prefixes import expand
from kg_loaders.remote import terms
from kg_loaders.remote.crawl import Absent, Crawl
from kg_loaders.remote.graph import RemoteGraph, connect
from kg_loaders.store import Store
from kg_loaders.store.manifest import Location


def pull(
    kg: Location,
    source: str | RemoteGraph,
    *,
    where: str | None = None,
    seeds: str | Iterable[str] = (),
    hops: int = 0,
    lang: str | Iterable[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Store:
    """Builds the store `kg` from the entities that fit `where`, the `seeds`, and all within `hops`.

    `source` and `settings` are as for `connect`. After an interruption, the same call resumes.
    """
    iris = sorted({expand(seed) for seed in _listed(seeds)})
    tags = sorted(
        {terms.language(t) for text in _listed(lang or ()) for t in text.replace(",", " ").split()}
    )
    _check(where, iris, hops)
    remote = connect(source, **settings) if isinstance(source, str) else source
    if remote is source and any(settings.values()):
        raise KglinkError("That graph has its settings already. Give these to `connect`.")
    job = hashlib.sha256(ascii((remote.cache.scope, where, iris, hops, tags)).encode()).hexdigest()
    with _workspace(cache_folder() / "pulls" / job[:16], kg) as work:
        # A cache of its own, from which nothing is evicted, is all that resuming takes.
        own = replace(remote.settings, cache=work, cache_days=30, cache_megabytes=1e8)
        host = re.sub(r"[^\w.-]", "-", urlsplit(remote.source).netloc)  # for `kglink info`
        triples, popularity = work / f"{host}.nt", work / "popularity.csv"
        with triples.open("w", encoding="utf-8", newline="\n") as output:
            degrees = Crawl(RemoteGraph(own), tags, output, progress).run(where, iris, hops)
        _write_popularity(popularity, degrees)
        return load(kg, triples, profile=own.profile, popularity=popularity, progress=progress)


@contextmanager
def _workspace(work: Path, kg: Location) -> Iterator[Path]:
    """A folder for one pull at a time. It outlives one that is interrupted."""
    try:
        work.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{work}.lock"):
            work.mkdir(exist_ok=True)
            try:
                yield work
            except Absent:
                shutil.rmtree(work)  # the next try must ask again
                raise
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise KglinkError(
            f"Cannot write in {work.parent}: {error.strerror}. {kg} is as it was. Check the free "
            "space, or set KGLINK_CACHE to another folder, and run the command again; it resumes."
        ) from error


def _check(where: str | None, seeds: list[str], hops: int) -> None:
    if not where and not seeds:
        raise KglinkError('Say what to pull: --where "?entity wdt:P31 wd:Q6256", or --seed wd:Q42.')
    if where and "entity" not in terms.variables(where):
        raise KglinkError('where must speak of ?entity, as in "?entity wdt:P31 wd:Q5".')
    if bad := [seed for seed in seeds if not terms.is_writable(seed)]:
        raise KglinkError(f"The seed {bad[0]!r} is no IRI. Write it in full, or as in wd:Q42.")
    if hops < 0:
        raise KglinkError(f"hops must be 0 or more, not {hops}.")


def _write_popularity(file: Path, degrees: dict[str, float]) -> None:
    """The service's counts stand in for the links that were not pulled."""
    with file.open("w", encoding="utf-8", newline="") as output:
        csv.writer(output, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [("id", "count"), *degrees.items()]
        )


def _listed(values: str | Iterable[str]) -> Iterable[str]:
    return [values] if isinstance(values, str) else values
