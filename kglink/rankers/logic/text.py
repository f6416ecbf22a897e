"""Rules as text. Python's parser reads it, and nothing in it is run.

alpha = 0.95
Name = OR(T(jaccard), levenshtein > 0.8)      # each use of a definition is a copy
score = AND(1.3 * prominence, 1.2 * Name, bias=1.1) | ~type
"""

import ast
import keyword
from dataclasses import replace
from typing import Any

from kg_loaders.errors import KglinkError
from kglink.rankers.logic.nodes import And, Connective, Feature, Gate, Node, Not, Or

MAX_LENGTH = 1_000_000  # characters; the largest rule, written out, needs fewer
WORDS: dict[type[Node], str] = {And: "AND", Or: "OR", Not: "NOT", Gate: "T"}
_KINDS = {word: kind for kind, word in WORDS.items()}
_OPERATORS: dict[type, type[Connective]] = {ast.BitAnd: And, ast.BitOr: Or}
_OPTIONS = {"AND": ["bias"], "OR": ["bias"], "NOT": [], "T": ["threshold", "temperature"]}


def parse(source: str) -> tuple[Node, float | None]:
    """The node that is defined as `score`, and alpha if the text gives it."""
    if len(source) > MAX_LENGTH:
        raise KglinkError(f"A rule may have {MAX_LENGTH:,} characters. Simplify this one.")
    defined: dict[str, Node] = {}
    root = alpha = None
    lines = map(str.strip, source.replace("\xa0", " ").splitlines())  # as pasted from a page
    try:
        for statement in ast.parse("\n".join(lines)).body:
            match statement:
                case ast.Assign([ast.Name("alpha")], value) if alpha is None:
                    alpha = _number(value)
                case ast.Assign([ast.Name(name)], value) if name not in defined and name != "alpha":
                    node = _node(value, defined)
                    defined[name] = node if node.name else node.named(name)
                    root = node if name == "score" else root
                case _:
                    raise _refusal(statement, "Write `name = rule`, once for each name.")
    except SyntaxError as error:
        raise KglinkError(f"Line {error.lineno or 1}: {error.msg}.") from error
    except (RecursionError, MemoryError, ValueError, OverflowError) as error:
        raise KglinkError("The rule is nested too deep, or is not a rule. Simplify it.") from error
    if root is None:
        raise KglinkError("Nothing is defined as `score`. End with a line like `score = a & b`.")
    return root, alpha


def _node(tree: ast.expr, defined: dict[str, Node]) -> Node:
    match tree:
        case ast.Name(name):
            return defined.get(name, Feature(name))
        case ast.Constant(str(name)):
            return Feature(name)
        case ast.UnaryOp(ast.Invert(), operand):
            return ~_node(operand, defined)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)].joining(_node(left, defined), _node(right, defined))
        case ast.Compare(ast.BinOp() as left) if _start(left) == _start(tree):
            raise _refusal(tree, "Add brackets: `a & (b > 0.5)`, or `(a & b) > 0.5`.")
        case ast.Compare(left, [ast.Gt()], [threshold]):
            return _node(left, defined) > _number(threshold)
        case ast.Call(ast.Name(word)) if word in _KINDS:
            return _call(word, tree, defined)
    raise _refusal(tree, "Use features, AND(...), OR(...), NOT(...), T(...), &, |, ~ and >.")


def _call(word: str, call: ast.Call, defined: dict[str, Node]) -> Node:
    options: dict[str, Any] = {}
    for option in call.keywords:
        match option:
            case ast.keyword("name", ast.Constant(str(name))):
                options["name"] = name
            case ast.keyword(str(name), value) if name in _OPTIONS[word]:
                options[name] = _number(value)
            case _:
                raise _refusal(option, f"{word} takes {', '.join([*_OPTIONS[word], 'name'])}.")
    weights, inputs = [], []
    for argument in call.args:
        match argument:
            case ast.BinOp(weight, ast.Mult(), rest) if "bias" in _OPTIONS[word]:
                weights.append(_number(weight))
                argument = rest
        inputs.append(_node(argument, defined))
    node = _KINDS[word](tuple(inputs), **options)
    return replace(node, weights=tuple(weights)) if isinstance(node, Connective) else node


def _number(tree: ast.expr) -> float:
    match tree:
        case ast.Constant(int(number) | float(number)):
            return float(number)
    raise _refusal(tree, "A number, not below 0, belongs here.")


def _start(tree: ast.expr) -> tuple[int, int]:
    return tree.lineno, tree.col_offset


def _refusal(tree: ast.stmt | ast.expr | ast.keyword, advice: str) -> KglinkError:
    return KglinkError(f"Line {tree.lineno}: cannot read `{ast.unparse(tree)[:60]}`. {advice}")


def write(root: Node, alpha: float) -> str:
    return f"alpha = {alpha}\nscore = {_written(root, '')}\n"


def _written(node: Node, indent: str) -> str:
    if isinstance(node, Feature):
        plain = node.name.isascii() and node.name.isidentifier()
        return node.name if plain and not keyword.iskeyword(node.name) else repr(node.name)
    word, inner = WORDS[type(node)], indent + "    "
    options = [f"{option}={getattr(node, option)}" for option in _OPTIONS[word]]
    options += [f"name={node.name!r}"] if node.name else []
    if not isinstance(node, Connective):
        return f"{word}({', '.join([_written(node.inputs[0], indent), *options])})"
    inputs = [f"{w} * {_written(n, inner)}" for w, n in zip(node.weights, node.inputs, strict=True)]
    lines = "".join(f"{inner}{line},\n" for line in [*inputs, ", ".join(options)])
    return f"{word}(\n{lines}{indent})"
