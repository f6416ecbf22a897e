"""Builds a store from sources, and changes a built one. A failure leaves it as it was."""

import multiprocessing
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import loky

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Fact, Role
from kg_loaders.prefixes import expand
from kg_loaders.profiles import get_profile
from kg_loaders.readers.options import ReadOptions
from kg_loaders.store import Store, locate
from kg_loaders.store.anchors import Anchor, updated, write_anchors
from kg_loaders.store.indexing.builder import Builder, builder
from kg_loaders.store.indexing.extraction import Job, Shards
from kg_loaders.store.indexing.folder import StoreFolder, writing
from kg_loaders.store.indexing.revision import Revision
from kg_loaders.store.indexing.sources import Mapper, read_sources
from kg_loaders.store.manifest import FORMAT, LayerRecord, Location, Manifest
from kg_loaders.store.snapshot import Snapshot

Names = str | Iterable[str] | None  # one, several, or in `lang` several joined by commas
AnchorSource = Callable[[Snapshot], Mapping[Anchor, float]]
"""Gives the anchors to learn, once the store's entities are known."""


def load(
    kg: Location,
    *sources: Any,
    profile: Location | None = None,
    lang: Names = None,
    popularity: Location | None = None,
    classes: Names = None,
    predicates: Names = None,
    graphs: Names = None,
    columns: Mapping[str, str] | None = None,
    base: str | None = None,
    format: str | None = None,
    workers: int | None = None,
    mapper: Mapper | None = None,
    anchors: AnchorSource | None = None,
    progress: bool = True,
) -> Store:
    """Builds the store `kg`, a name or a path, from files, URLs and rdflib graphs.

    `lang`, `classes` (with their subclasses), `predicates` and `graphs` narrow the load. An
    earlier store of that name answers until the new one is whole, and is then replaced.

    `mapper` works like `map` and gets one task for each source, to run on other machines. They
    must see the sources, the profile and the store's folder under the same paths as this one.
    """
    options = _options(profile, lang, predicates, graphs, columns, base, format)
    excluded, wanted = get_profile(options.profile).excluded_classes, _iris(classes) or ()
    listed, workers = _listed(kg, sources), _workers(workers)
    with writing(locate(kg)) as folder:
        shards = Shards(folder.shards, workers)
        reports = read_sources(shards, listed, popularity, options, progress, mapper)
        if not shards.files("facts"):
            raise _no_entity([], wanted)
        with builder(shards, folder.spill, progress) as built:
            built.name_articles(options)
            built.resolve(excluded, wanted)
            if not built.count_entities():
                raise _no_entity(built.literal_predicates(), wanted)
            event = _event("load", sources=reports, left_out=built.left_out())
            layer = _write(built, folder, folder.new_layer())
        reused = {"profile": options.profile, "base": base}
        settings = {name: str(value) for name, value in reused.items() if value}
        _commit(folder, Manifest([layer], [event], settings), anchors)
    return Store(folder.path)


def add(
    kg: Location,
    *sources: Any,
    popularity: Location | None = None,
    workers: int | None = None,
    anchors: AnchorSource | None = None,
    progress: bool = True,
    **reading: Any,
) -> Store:
    """Inserts or updates entities. It takes the options of `load` but `classes`, and by default
    uses the `profile` and `base` of the store's load.

    A new label or description takes the place of the old one in its language, and the old label
    stays as an alias. All else that an entity had stays too.
    """
    store, workers = Store(kg), _workers(workers)
    listed = _listed(kg, sources) if sources or not (popularity or anchors) else []
    with writing(store.path) as folder:
        snapshot = store.snapshot()
        given = {name: value for name, value in reading.items() if value is not None}
        settings: dict[str, Any] = snapshot.manifest.options | given
        options = _options(**settings)
        shards = Shards(folder.shards, workers)
        manifest = snapshot.manifest
        event = _event("add")
        if listed or popularity:
            event["sources"] = read_sources(shards, listed, popularity, options, progress)
            manifest = _revised(folder, snapshot, shards, progress)
        _commit(folder, replace(manifest, history=[*manifest.history, event]), anchors)
    return store


def remove(kg: Location, *iris: str | Iterable[str], progress: bool = True) -> Store:
    """Takes entities out, with the triples that point at them. Unknown IRIs are an error."""
    store = Store(kg)
    given = [iri for names in iris for iri in sorted(_iris(names) or ())]
    with writing(store.path) as folder:
        snapshot = store.snapshot()
        unknown = [iri for iri in given if not snapshot.place(iri)]
        if unknown or not given:
            listed = ", ".join(unknown[:5]) or "such entity"
            raise KglinkError(
                f"Nothing was removed: {store.path} has no {listed}. "
                "Give full IRIs, as `kglink link` prints them."
            )
        facts: list[Fact] = [(snapshot.resolve(iri), Role.EXCLUDED, "", "", "") for iri in given]
        shards = Shards(folder.shards, _workers(None))
        shards.extract([Job.of(facts)])
        manifest = _revised(folder, snapshot, shards, progress)
        event = _event("remove", entities=len(set(facts)))
        _commit(folder, replace(manifest, history=[*manifest.history, event]))
    return store


def _commit(folder: StoreFolder, manifest: Manifest, anchors: AnchorSource | None = None) -> None:
    if anchors:
        snapshot, path = Snapshot(folder.path, manifest), folder.new_layer()
        write_anchors(updated(snapshot.anchors or (), anchors(snapshot)), path)
        manifest = replace(manifest, anchors=LayerRecord(*folder.keep(path)))
    folder.commit(replace(manifest, format=FORMAT))


def _revised(folder: StoreFolder, snapshot: Snapshot, shards: Shards, progress: bool) -> Manifest:
    revision = Revision(snapshot.layers, shards)
    if not shards.files("facts"):
        raise _no_entity([], ())
    if is_fruitful := revision.concerns_an_entity():
        shards.extract(revision.jobs())  # after the new facts, which therefore take precedence
    with builder(shards, folder.spill, progress) as built:
        built.resolve()
        if not is_fruitful:
            raise _no_entity(built.literal_predicates(), ())
        path = folder.new_layer()
        revision.write_hidden(path)
        layers = [*(layer.record for layer in revision.kept), _write(built, folder, path)]
    return replace(snapshot.manifest, layers=layers)


def _write(built: Builder, folder: StoreFolder, layer: Path) -> LayerRecord:
    built.write(layer)
    return LayerRecord(*folder.keep(layer), built.top_prior())


def _event(action: str, **details: Any) -> dict[str, Any]:
    return {"action": action, "time": datetime.now(UTC).isoformat(timespec="seconds"), **details}


def _no_entity(literal_predicates: list[str], classes: Collection[str]) -> KglinkError:
    message = "No entity was found, so nothing was stored. An entity needs a label or an alias"
    if classes:
        message += f", and a type at or under {', '.join(sorted(classes))}"
    if literal_predicates:
        return KglinkError(
            f"{message}. If one of these predicates holds names, say so in a profile "
            f"(--profile): {', '.join(literal_predicates)}"
        )
    return KglinkError(f"{message}. Check the sources and the options that narrow them.")


def _listed(kg: Location, sources: tuple[Any, ...]) -> list[Any]:
    listed = [one for s in sources for one in (s if isinstance(s, list | tuple) else [s])]
    if not listed or Path(kg).is_file():
        raise KglinkError("Give the store's name or folder first, and then at least one source.")
    return listed


def _workers(given: int | None) -> int:
    if given is not None and given < 1:
        raise KglinkError(f"There must be at least one worker, not {given}.")
    if multiprocessing.current_process().daemon:  # may not have children
        return 1
    return given or loky.cpu_count()


def _iris(names: Names) -> frozenset[str] | None:
    return frozenset(map(expand, [names] if isinstance(names, str) else names or ())) or None


def _options(
    profile: Location | None = None,
    lang: Names = None,
    predicates: Names = None,
    graphs: Names = None,
    columns: Mapping[str, str] | None = None,
    base: str | None = None,
    format: str | None = None,
) -> ReadOptions:
    tags = (lang if isinstance(lang, str) else ",".join(lang or ())).replace(",", " ").split()
    named = os.fspath(profile) if profile else None
    return ReadOptions(
        str(Path(named).absolute()) if named and Path(named).is_file() else named,
        frozenset(tags) or None,
        _iris(predicates),
        _iris(graphs),
        dict(columns or {}),
        base,
        format,
    )
