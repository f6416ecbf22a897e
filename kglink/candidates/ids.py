"""A mention that is an IRI, an id or a notation is that entity."""

import re
from collections import Counter

import numpy as np

from kg_loaders.graph import KnowledgeGraph, Match, NameKind
from kg_loaders.names import ANY_LANGUAGE
from kg_loaders.prefixes import expand
from kg_loaders.readers.ids import own_iri
from kglink.batch import Batch, Candidates, Hit
from kglink.cache import MemoryCache
from kglink.document import Span

_ID = re.compile(r"(?=\S*[\d:])\S{1,300}")
_IRI = re.compile(r"\b(?:https?://|wd:|dbr:)[^\s<>\"]*[\w)/]")
_NAMESPACE = re.compile(r".*[/#:]")
_NOTATION = expand("skos:notation")

_namespaces: MemoryCache[str, list[str]] = MemoryCache(16)


def id_spans(text: str, kg: KnowledgeGraph) -> list[Span]:
    """The whole text, or the IRIs within it. An endpoint is not asked about the latter."""
    if identified(text.strip(), kg):
        return [(len(text) - len(text.lstrip()), len(text.rstrip()))]
    written = _IRI.finditer(text) if kg.indexed and ":" in text else ()
    return [iri.span() for iri in written if identified(iri[0], kg)]


def by_id(batch: Batch) -> Candidates:
    """A retriever, for a mention that is an IRI, an id or a notation, and is no name."""
    rows = np.flatnonzero(batch.mentions.probability == 1).tolist()
    return Candidates.of(
        Hit(row, Match(iri, batch.texts[row], NameKind.LABEL, ANY_LANGUAGE, 0, 0), "id", "")
        for row in rows
        for iri in identified(batch.texts[row], batch.kg)
    )


def identified(text: str, kg: KnowledgeGraph) -> list[str]:
    if not _ID.fullmatch(text):
        return []
    iris = [*filter(None, [own_iri(text, None)])]
    if kg.indexed:
        named = kg.find([text], limit=1)[0]
        if named and named[0].kind < NameKind.PART and ":" not in text:
            return []
        [namespaces] = _namespaces.get([kg.version], lambda _: [_common_namespaces(kg)])
        local = dict.fromkeys([text, text.replace(":", "_"), text.partition(":")[2] or text])
        iris += [
            space + name for name in local for space in namespaces if _fitting(space, text, name)
        ]
        iris += kg.with_value(_NOTATION, [text])[0][:5]
    found = dict.fromkeys(
        entity.iri for entity in kg.entities(iris) if entity and (entity.labels or entity.aliases)
    )
    return sorted(kg.allowed(set(found))) if hasattr(kg, "allowed") else [*found]


def _fitting(namespace: str, text: str, name: str) -> bool:
    """A prefix may be left out only if the namespace says it: "MESH:D003920", but not "12:30"."""
    prefix = text[: -len(name) - 1].lower()
    return len(name) == len(text) or (prefix.isalpha() and prefix in namespace.lower())


def _common_namespaces(kg: KnowledgeGraph) -> list[str]:
    starts = (_NAMESPACE.match(match.iri.rstrip("/")) for match in kg.prominent(500))
    return [space for space, _ in Counter(start[0] for start in starts if start).most_common(4)]
