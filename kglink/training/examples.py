"""Gold files, as the examples to train on and to choose by."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from networkx.utils import UnionFind

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kglink import windows
from kglink.document import Document
from kglink.evaluation.align import align
from kglink.evaluation.gold import Example, read_gold

_ONE_IN = 10  # questions is held out


def read_examples(paths: Sequence[Path], kg: KnowledgeGraph) -> list[Example]:
    """The examples of all the files, with spans wherever a name shows where they lie."""
    examples = []
    for path in paths:
        own = read_gold(path, kg)
        iris = list({link.iri for example in own for link in example.links})
        if iris and not any(kg.entities(iris)):
            raise KglinkError(
                f"None of the entities in {path}, such as {min(iris)}, is in {kg.source}. "
                "Give the graph that these links were made for."
            )
        examples += own
    return align(examples, kg)


def in_windows(examples: Sequence[Example]) -> Iterator[Example]:
    """Long texts in the pieces that linking reads them in."""
    for example in examples:
        for window in windows.split(Document(example.text)):
            text, shift = window.document.text, window.offset
            links = (
                replace(k, start=k.start - shift, end=k.end - shift)
                if k.start is not None and k.end is not None
                else k
                for k in example.links
            )
            inside = (k for k in links if 0 <= (k.start or 0) <= (k.end or 0) <= len(text))
            yield replace(example, text=text, links=tuple(inside))


def marked(example: Example) -> Document:
    """Its text, with its links' spans as given mentions."""
    spans = {
        (link.start, link.end) for link in example.links if link.start is not None and link.end
    }
    return Document.marked(example.text, sorted(spans), lang=example.lang)


def split(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Train and dev. With too few questions to spare one, both are all of them."""
    asked = questions(examples)
    distinct = sorted(set(asked))
    held_out = set(Random(seed).sample(distinct, len(distinct) // _ONE_IN))
    train = [e for e, own in zip(examples, asked, strict=True) if own not in held_out]
    dev = [e for e, own in zip(examples, asked, strict=True) if own in held_out]
    return train, dev or train


def question(example: Example) -> str:
    """Equal for translations, which share an id or differ only in its ending: `7-de`, `7-fr`."""
    return example.id.removesuffix(f"-{example.lang}")


def questions(examples: Sequence[Example]) -> list[str]:
    """Each example's `question`, where those that share a text count as the first of them."""
    groups = UnionFind()
    for example in examples:
        groups.union((question(example),), example.text)
    first: dict[object, str] = {}
    return [first.setdefault(groups[example.text], question(example)) for example in examples]
