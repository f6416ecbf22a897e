"""The nodes of a rule. Their arithmetic is written once, for NumPy arrays and torch tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from types import ModuleType
from typing import Any, Self

from kg_loaders.errors import KglinkError

Array = Any  # of NumPy or of torch
Arrays = Sequence[Array]


@dataclass(frozen=True)
class Node:
    """A truth value from 0 to 1. Combine nodes with `&`, `|`, `~` and `> threshold`."""

    inputs: "tuple[Node, ...]"
    _: KW_ONLY
    name: str = ""

    def __and__(self, other: "Node") -> "And":
        return And.joining(self, other)

    def __or__(self, other: "Node") -> "Or":
        return Or.joining(self, other)

    def __invert__(self) -> "Not":
        return Not((self,))

    def __gt__(self, threshold: float) -> "Gate":
        return Gate((self,), threshold)

    def __bool__(self) -> bool:
        raise KglinkError("Join rules with &, | and ~, as in `(a > 0.5) & ~b`.")

    def named(self, name: str) -> Self:
        """The same node, under a name that explanations show."""
        return replace(self, name=name)

    def walk(self) -> "Iterator[Node]":
        """This node, then those below it, in the order in which they are written."""
        yield self
        for node in self.inputs:
            yield from node.walk()

    @property
    def parameters(self) -> tuple[Any, ...]:
        """What training may change."""
        return ()

    def truth(self, inputs: Arrays, parameters: Any, alpha: float, xp: ModuleType) -> Array:
        raise NotImplementedError


@dataclass(frozen=True, init=False)
class Feature(Node):
    """A named input."""

    def __init__(self, name: str, inputs: tuple[()] = ()) -> None:
        super().__init__(inputs, name=name)


@dataclass(frozen=True)
class Not(Node):
    def truth(self, inputs: Arrays, parameters: Any, alpha: float, xp: ModuleType) -> Array:
        return 1 - inputs[0]


@dataclass(frozen=True)
class Gate(Node):
    """T(f) = f·σ((f − threshold) / temperature): f above the threshold, and 0 below it."""

    threshold: float = 0.5
    temperature: float = 0.1

    @property
    def parameters(self) -> tuple[float, float]:
        return self.threshold, self.temperature

    def truth(self, inputs: Arrays, parameters: Any, alpha: float, xp: ModuleType) -> Array:
        (value,), (threshold, temperature) = inputs, parameters
        return value * (0.5 + 0.5 * xp.tanh((value - threshold) / (2 * temperature)))


@dataclass(frozen=True)
class Connective(Node):
    """AND or OR. A `Rule` gives neutral weights and a bias to one that has none."""

    weights: tuple[float, ...] = ()
    bias: float | None = None

    @classmethod
    def joining(cls, *nodes: Node) -> Self:
        """Makes `a & b & c` one node of three inputs. A named or weighted node stays whole."""
        parts = (node.inputs if node == cls(node.inputs) else (node,) for node in nodes)
        return cls(tuple(node for part in parts for node in part))

    @property
    def parameters(self) -> tuple[tuple[float, ...], float | None]:
        return self.weights, self.bias


@dataclass(frozen=True)
class And(Connective):
    """AND(x) = clip(β − Σ wᵢ(1 − xᵢ))."""

    def truth(self, inputs: Arrays, parameters: Any, alpha: float, xp: ModuleType) -> Array:
        weights, bias = parameters
        return soft_clip(bias - sum(weights) + _weighted_sum(weights, inputs), alpha)


@dataclass(frozen=True)
class Or(Connective):
    """OR(x) = 1 − AND(1 − x) = clip(1 − β + Σ wᵢxᵢ)."""

    def truth(self, inputs: Arrays, parameters: Any, alpha: float, xp: ModuleType) -> Array:
        weights, bias = parameters
        return soft_clip(1 - bias + _weighted_sum(weights, inputs), alpha)


def soft_clip(value: Array, alpha: float) -> Array:
    """The identity from 1 − α to α, with tails that approach 0 and 1.

    True stays true and false stays false, as with a hard clip; but gradients never vanish, and
    two candidates that are both true are still told apart.
    """
    inside = value.clip(1 - alpha, alpha)
    excess = value - inside
    return inside + excess / (1 + abs(excess) / (1 - alpha))


def _weighted_sum(weights: Array, inputs: Arrays) -> Array:
    return sum(weight * value for weight, value in zip(weights, inputs, strict=True))
