"""The paper's rule, for any choice of its feature sets."""

from collections.abc import Collection, Iterable

from kg_loaders.errors import KglinkError
from kglink.rankers.logic.nodes import And, Feature, Gate, Node, Or
from kglink.rankers.logic.rule import Rule
from kglink.rankers.xlnn.features import COSINES

SETS = ("base", "ctx", "mbert", "generative")


def paper_rule(sets: Collection[str], generators: int = 2, without: str = "") -> Rule:
    """Each set is a branch, AND(prominence, OR(similarities)), of one OR, `without` a feature."""
    if unknown := sorted(set(sets) - set(SETS)):
        raise KglinkError(f"{unknown[0]!r} is not a feature set. Choose from {', '.join(SETS)}.")
    if "generative" in sets and not generators:
        raise KglinkError("The generative features need seq2seq models. Set `generators`.")

    def any_of(names: Iterable[str], title: str = "") -> Node:
        gates = tuple(Gate((Feature(name),)) for name in names if name != without)
        return Or(gates, name=title) if len(gates) > 1 else gates[0]

    def branch(title: str, *inputs: Node) -> And:
        return And((Feature("prominence"), *inputs), name=title)

    name = any_of(["jaccard", "levenshtein", "jaro_winkler", "vector"], "Name")
    similarities = {
        "ctx": ["word_context"],
        "mbert": [f"mbert_{name}" for name in COSINES],
        "generative": [f"generative_{number + 1}" for number in range(generators)],
    }
    branches = [branch(title, any_of(own)) for title, own in similarities.items() if title in sets]
    if "base" in sets:
        further = (branch(f"base {own}", name, any_of([own])) for own in ("context", "type"))
        branches = [branch("base", name), *further, *branches]
    return Rule(Or(tuple(branches)))
