"""The spaCy component: `nlp.add_pipe("kglink", config={"kg": "wikidata"})`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kglink.extras import needs_extra

with needs_extra("spacy"):
    from spacy.language import Language
    from spacy.tokens import Doc, Span
    from spacy.util import filter_spans, minibatch

if TYPE_CHECKING:
    from kglink.linker import Linker
    from kglink.results import Result

NIL = "NIL"  # what spaCy's own linker writes for no link
LABEL = "ENTITY"  # of the mentions that kglink finds
_NUMERIC = ["CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"]


def _link_of(span: Span) -> dict[str, Any] | None:
    links = (span.doc._.kglink or {}).get("links", ())
    inside = (k for k in links if span.start_char <= k["start"] and k["end"] <= span.end_char)
    return next((link for link in inside if (link["iri"] or NIL) == span.kb_id_), None)


# Plain data, so that a Doc can be saved and sent between processes.
Doc.set_extension("kglink", default=None, force=True)
Span.set_extension("kglink", getter=_link_of, force=True)


@dataclass
class Component:
    linker: "Linker"
    use_ents: bool
    labels_discard: list[str]
    options: dict[str, Any]  # of `link_many`

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            ents = [self._ents(doc) for doc in batch]
            records = map(_record, batch, ents)
            results = self.linker.link_many(records, **self.options)
            for doc, own, result in zip(batch, ents, results, strict=True):
                if own is None:
                    _add_ents(doc, result)
                else:
                    _link_ents(doc, own, result)
                doc._.kglink = result.to_dict()
                yield doc

    def _ents(self, doc: Doc) -> list[Span] | None:
        """None if kglink is to find the mentions, as nothing before it has looked for any."""
        if not (self.use_ents and doc.has_annotation("ENT_IOB")):
            return None
        return [ent for ent in doc.ents if ent.label_ not in self.labels_discard]


@Language.factory(
    "kglink",
    assigns=["doc.ents", "token.ent_kb_id", "doc._.kglink"],
    default_config={
        "kg": "wikidata",
        "ranker": "default",
        "device": "auto",
        "use_ents": True,
        "labels_discard": _NUMERIC,
        "types": None,
        "where": None,
        "threshold": None,
        "top_k": 5,
        "concepts": None,
        "unlinked": False,
    },
)
def make_component(
    nlp: Language,
    name: str,
    kg: str,
    ranker: str,
    device: str,
    use_ents: bool,
    labels_discard: list[str],
    types: str | list[str] | None,
    where: str | None,
    threshold: float | None,
    top_k: int,
    concepts: bool | None,
    unlinked: bool,
) -> Component:
    from kglink.linker import Linker  # spaCy imports this module for every pipeline

    options = {"types": types, "where": where, "threshold": threshold, "top_k": top_k}
    options |= {"concepts": concepts, "unlinked": unlinked}
    return Component(Linker(kg, ranker, device), use_ents, labels_discard, options)


def _record(doc: Doc, ents: list[Span] | None) -> dict[str, Any]:
    spans = None if ents is None else [(ent.start_char, ent.end_char) for ent in ents]
    return {"text": doc.text, "mentions": spans, "lang": None if doc.lang_ == "xx" else doc.lang_}


def _link_ents(doc: Doc, ents: list[Span], result: "Result") -> None:
    iris = {ent.start: link.iri for ent, link in zip(ents, result, strict=True)}
    for ent in doc.ents:
        for token in ent:
            token.ent_kb_id_ = iris.get(ent.start) or NIL


def _add_ents(doc: Doc, result: "Result") -> None:
    """A mention inside a token takes the whole token."""
    spans = (
        doc.char_span(link.start, link.end, LABEL, link.iri or NIL, alignment_mode="expand")
        for link in result
    )
    doc.ents = tuple(filter_spans(filter(None, spans)))
