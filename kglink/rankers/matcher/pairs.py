"""From candidates to the texts that stand for them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from kg_loaders.graph import KnowledgeGraph
from kglink.document import Document, Mention, Option
from kglink.rankers.matcher.candidates import others
from kglink.rankers.matcher.network import Pair
from sampling.neighbours import sample_triples
from sampling.verbalise import verbalise

_CHARACTERS_A_WORD = 12  # bounds a text in a script without spaces
_CONTEXT_WORDS = 64


def options(document: Document) -> list[tuple[Mention, Option]]:
    """Every candidate of every mention, in the order that pairs and scores follow."""
    return [(mention, option) for mention in document.mentions for option in mention.options]


def describe(
    documents: Sequence[Document], kg: KnowledgeGraph, triples: int, words: int
) -> list[list[Pair]]:
    """Each document's pairs, with `triples` triples each, and at most `words` words a text."""
    by_lang = defaultdict(list)
    for index, document in enumerate(documents):
        by_lang[document.lang].append(index)
    pairs: list[list[Pair]] = [[] for _ in documents]
    for lang, indices in by_lang.items():
        found = [(i, m, o) for i in indices for m, o in options(documents[i])]
        around = {id(m): others(documents[i], m) for i in indices for m in documents[i].mentions}
        iris = [option.match.iri for _, _, option in found]
        samples = sample_triples(kg, iris, [around[id(m)] for _, m, _ in found], triples)
        said = iter(verbalise(kg, [triple for sample in samples for triple in sample], lang))
        texts = {i: with_context(documents[i]) for i in indices}
        for (i, mention, option), entity, sample in zip(
            found, kg.entities(iris), samples, strict=True
        ):
            description = _cut(entity.description(lang), words) if entity else ""
            sentences = tuple(_cut(sentence, words) for sentence in islice(said, len(sample)))
            pairs[i].append(Pair(texts[i], mention.text, option.match.name, description, sentences))
    return pairs


def with_context(document: Document) -> str:
    context = Document(_cut(document.context, _CONTEXT_WORDS)).readable
    return f"{document.readable} {context}" if context else document.readable


def _cut(text: str, words: int) -> str:
    return " ".join(text[: words * _CHARACTERS_A_WORD].split()[:words])
