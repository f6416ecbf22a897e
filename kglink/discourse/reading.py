"""The steps that look at a whole document, in their order."""

from collections.abc import Sequence
from dataclasses import replace

from kg_loaders.graph import KnowledgeGraph
from kglink.candidates.known import judged_spans
from kglink.discourse.abbreviations import Expansion, expanded
from kglink.discourse.coherence import agreed
from kglink.discourse.coreference import resolved
from kglink.document import Document, Mention


def one_reading(
    document: Document,
    meant: Sequence[tuple[Expansion, Mention]],
    kg: KnowledgeGraph,
    of_names: bool,
) -> Document:
    """Abbreviations count in any text, and the rest only in several sentences `of_names`."""
    read = agreed(document, kg) if of_names else document
    read = expanded(read, meant) if meant else read
    read = resolved(read, kg) if of_names else read
    return read if read is document else _keeping_corrections(read, document, kg)


def _keeping_corrections(read: Document, before: Document, kg: KnowledgeGraph) -> Document:
    judged = bytearray(len(read.text))
    for start, end in judged_spans(read, kg):
        judged[start:end] = b"\1" * (end - start)

    def is_judged(mention: Mention) -> bool:
        return any(judged[mention.start : mention.end])

    if read.given:
        pairs = zip(before.mentions, read.mentions, strict=True)
        return replace(read, mentions=tuple(old if is_judged(old) else new for old, new in pairs))
    kept = (mention for mention in read.mentions if not is_judged(mention))
    return replace(read, mentions=(*kept, *filter(is_judged, before.mentions)))
