"""Says what a store holds and where it came from."""

from typing import Any

from kg_loaders.facts import Role
from kg_loaders.store.schema import NAMING
from kg_loaders.store.snapshot import Snapshot


def summary(snapshot: Snapshot) -> dict[str, Any]:
    layers = snapshot.layers
    fields = {field for layer in layers for field in layer.fields()}
    return {
        "path": str(snapshot.store),
        "format": snapshot.manifest.format,
        "entities": len(snapshot.entity_iris()),
        "triples": sum(layer.outgoing.count(without=layer.hidden) for layer in layers),
        "predicates": len({f.predicate for f in fields if f.role != Role.REDIRECT} - {""}),
        "languages": sorted({f.tag for f in fields if f.role in NAMING} - {""}),
        "anchors": len(snapshot.anchors or ()),
        "bytes": sum(sum(folder.files.values()) for folder in snapshot.manifest.folders),
        "layers": len(layers),
        "history": snapshot.manifest.history,
    }
