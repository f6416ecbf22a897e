"""A rule: a tree of nodes that is known to act as logic, and its evaluation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from kg_loaders.errors import KglinkError
from kglink.rankers.logic import text
from kglink.rankers.logic.constraints import completed
from kglink.rankers.logic.nodes import Array, Connective, Feature, Gate, Node

MAX_DEPTH, MAX_NODES = 30, 2000


@dataclass(frozen=True, repr=False)
class Rule:
    """Every AND and OR of a rule obeys its truth table, where true is `alpha` or more."""

    root: Node
    alpha: float = 0.95

    def __post_init__(self) -> None:
        if not 0.5 < self.alpha < 1:
            raise KglinkError(f"alpha must lie between 0.5 and 1, and is {self.alpha}.")
        _check_size(self.root)
        object.__setattr__(self, "root", _checked(self.root, self.alpha))

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(self.root.walk())

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The names that the rule reads, each once."""
        return tuple(dict.fromkeys(node.name for node in self.nodes if isinstance(node, Feature)))

    def __call__(self, features: Mapping[str, Array]) -> np.ndarray:
        """The rule's truth for each element of the features' arrays."""
        return self.truths({name: np.asarray(features[name], float) for name in self.features})[0]

    def truths(
        self,
        features: Mapping[str, Array],
        parameters: Iterable[Any] | None = None,
        xp: ModuleType = np,
    ) -> list[Array]:
        """The truth of each of `nodes`. Training passes its own `parameters`, and torch."""
        values = {name: features[name].clip(0, 1) for name in self.features}
        own = parameters or (node.parameters for node in self.nodes)
        stack: list[Array] = []
        truths = []
        for node, learnt in reversed(list(zip(self.nodes, own, strict=True))):
            inputs = [stack.pop() for _ in node.inputs]
            stack.append(
                node.truth(inputs, learnt, self.alpha, xp) if inputs else values[node.name]
            )
            truths.append(stack[-1])
        return truths[::-1]

    def __repr__(self) -> str:
        """The rule as `parse` reads it, with all its weights."""
        return text.write(self.root, self.alpha)

    @classmethod
    def parse(cls, source: str) -> "Rule":
        root, alpha = text.parse(source)
        return cls(root) if alpha is None else cls(root, alpha)

    @classmethod
    def read(cls, path: str | Path) -> "Rule":
        from kg_loaders.readers.files import decoded, unpacked

        with unpacked(Path(path).expanduser()) as (content, _), decoded(content) as file:
            source = file.read(text.MAX_LENGTH + 1)
        try:
            return cls.parse(source)
        except KglinkError as error:
            raise KglinkError(f"{path}: {error}") from error

    def to_json(self) -> list[str]:
        """The lines of its text, which stay readable in a JSON file."""
        return repr(self).splitlines()

    @classmethod
    def from_json(cls, lines: Sequence[str]) -> "Rule":
        return cls.parse("\n".join(lines))


def _check_size(root: Node) -> None:
    """Looks at no more nodes than are allowed: a few definitions can stand for billions."""
    level, room = [root], MAX_NODES
    for _ in range(MAX_DEPTH):
        if (room := room - len(level)) < 0:
            break
        level = list(islice((below for node in level for below in node.inputs), room + 1))
    if level:
        raise KglinkError(
            f"A rule may have {MAX_NODES} nodes, nested {MAX_DEPTH} deep. Simplify this one."
        )


def _checked(node: Node, alpha: float) -> Node:
    if isinstance(node, Feature):
        return node
    node = replace(node, inputs=tuple(_checked(below, alpha) for below in node.inputs))
    if not node.inputs or (len(node.inputs) > 1 and not isinstance(node, Connective)):
        raise KglinkError("NOT and T take one input, and AND and OR at least one.")
    if isinstance(node, Gate) and not (0 <= node.threshold <= 1 and 0 < node.temperature <= 1):
        raise KglinkError("A threshold must be from 0 to 1, and a temperature above 0, up to 1.")
    return completed(node, alpha) if isinstance(node, Connective) else node
