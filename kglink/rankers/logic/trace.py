"""A rule's tree as rows, with a column of values for each candidate or each language."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kg_loaders.errors import KglinkError
from kglink.drawing.rule_tree import number, rule_tree
from kglink.drawing.svg import Picture
from kglink.rankers.logic.nodes import Connective, Feature, Gate, Node
from kglink.rankers.logic.rule import Rule
from kglink.rankers.logic.text import WORDS

if TYPE_CHECKING:
    from kglink.rankers.logic.derivation import Derivation


class Row(NamedTuple):
    depth: int
    label: str
    values: tuple[float, ...]
    weight: float | None = None  # in the AND or OR above

    @property
    def text(self) -> str:
        return self.label if self.weight is None else f"{self.weight:.2f} × {self.label}"


@dataclass(frozen=True, repr=False)
class Trace:
    """Prints as text, and draws itself in Jupyter."""

    columns: tuple[str, ...]
    tree: tuple[Row, ...]
    calibration: tuple[Row, ...] = ()  # the last of these is the score

    def __repr__(self) -> str:
        rows = (*self.tree, *self.calibration)
        labels = ["  " * row.depth + row.text for row in rows]
        cells = [self.columns, *([number(value) for value in row.values] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join(
            "  ".join([*map(str.rjust, line, widths), label]).rstrip()
            for label, line in zip(["", *labels], cells, strict=True)
        )

    def svg(self) -> Picture:
        return rule_tree(self)

    _repr_svg_ = svg


def trace(candidates: Sequence[tuple[str, Mapping[str, float], "Derivation"]]) -> Trace:
    """Evaluates one rule for candidates given as (title, features, derivation)."""
    titles, features, derivations = zip(*candidates, strict=True)
    first, rule = derivations[0], derivations[0].rule
    truths = rule.truths({name: np.array([f[name] for f in features]) for name in rule.features})
    tree = [
        Row(depth, _title(node) + _settings(node), tuple(map(float, truth)), weight)
        for (node, depth, weight), truth in zip(_outline(rule.root), truths, strict=True)
    ]
    pairs = list(zip(derivations, truths[0], strict=True))
    steps, odds = {}, ""
    if any(derivation.odds != 1 for derivation in derivations):
        steps["odds: from values or taught links"], odds = [d.odds for d in derivations], "odds × "
    steps |= {
        f"weight = {odds}exp({first.slope:.4g} × truth {first.intercept:+.4g})": [
            derivation.weight(truth) for derivation, truth in pairs
        ],
        "rivals: the weight of other readings": [d.rivals for d in derivations],
    }
    support, factor = "weight", ""
    if any(allies := [d.allies for d in derivations]):
        steps["allies: its weight under overlapping spans"], support = allies, "(weight + allies)"
    if min(mention := [d.mention for d in derivations]) < 1:
        steps["mention: the probability of a name"], factor = mention, "mention × "
    if any(derivation.document != 1 for derivation in derivations):
        steps["document: from the rest of it"] = [d.document for d in derivations]
        factor = f"document × {factor}"
    score = f"score = {factor}{support} / (1 + {support} + rivals)"
    steps[score] = [derivation.calibrate(truth) for derivation, truth in pairs]
    calibration = (Row(0, label, tuple(map(float, values))) for label, values in steps.items())
    return Trace(titles, tuple(tree), tuple(calibration))


def compare(rules: Mapping[str, Rule]) -> Trace:
    """The weights and thresholds of one tree, as learnt on different data: the paper's Figure 1."""
    outlines = [list(_outline(rule.root)) for rule in rules.values()]
    if len({tuple((_title(node), depth) for node, depth, _ in own) for own in outlines}) != 1:
        raise KglinkError("Only rules with the same tree can be compared.")
    rows = []
    for same in zip(*outlines, strict=True):
        node, depth, _ = same[0]
        rows.append(Row(depth, _title(node), tuple(weight or 1.0 for *_, weight in same)))
        if thresholds := tuple(own.threshold for own, *_ in same if isinstance(own, Gate)):
            rows.append(Row(depth + 1, "threshold", thresholds))
    return Trace(tuple(rules), tuple(rows))


def _outline(
    node: Node, depth: int = 0, weight: float | None = None
) -> Iterator[tuple[Node, int, float | None]]:
    yield node, depth, weight
    for i, below in enumerate(node.inputs):
        yield from _outline(
            below, depth + 1, node.weights[i] if isinstance(node, Connective) else None
        )


def _title(node: Node) -> str:
    if isinstance(node, Feature):
        return node.name
    return f"{node.name}: {WORDS[type(node)]}" if node.name else WORDS[type(node)]


def _settings(node: Node) -> str:
    if isinstance(node, Gate):
        return f" above {node.threshold:.2f} (temperature {node.temperature:.2f})"
    return f" (bias {node.bias:.2f})" if isinstance(node, Connective) else ""
