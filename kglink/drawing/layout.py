"""Places a graph's nodes in columns, so that no label covers another."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import networkx


class Place(NamedTuple):
    column: int
    row: float
    parent: Hashable | None  # the node in the column before, from which it was reached


def places(graph: "networkx.MultiDiGraph") -> dict[Hashable, Place]:
    """Trees that grow from the mentions or the centres, each node level with its children."""
    depths, children = _forest(graph)
    found: dict[Hashable, Place] = {}
    rows = count()

    def place(node: Hashable, parent: Hashable | None) -> float:
        below = [place(child, node) for child in children[node]] or [next(rows)]
        found[node] = Place(depths[node], (below[0] + below[-1]) / 2, parent)
        return found[node].row

    for root in children[None]:
        place(root, None)
    return found


def text_width(text: str) -> int:
    """About how many pixels a text takes in a 12-pixel font."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return round(6.6 * len(text) + 6 * wide + 2 * sum(map(str.isupper, text)))


def _forest(
    graph: "networkx.MultiDiGraph",
) -> tuple[dict[Hashable, int], dict[Hashable | None, list[Hashable]]]:
    """Breadth first. A part that has no root of its own grows from its best-connected node."""
    depths: dict[Hashable, int] = {}
    children: dict[Hashable | None, list[Hashable]] = defaultdict(list)
    roots = [n for n, own in graph.nodes.items() if own.get("hops") == 0 or "start" in own]
    for seeds in (roots, *([node] for node in sorted(graph, key=graph.degree, reverse=True))):
        queue = [node for node in seeds if node not in depths]
        depths |= dict.fromkeys(queue, 0)
        children[None] += queue
        for node in queue:
            outgoing = sorted(graph.out_edges(node, "label", default=""), key=_by_label)
            incoming = sorted(graph.in_edges(node, "label", default=""), key=_by_label)
            for other in [edge[1] for edge in outgoing] + [edge[0] for edge in incoming]:
                if other not in depths:
                    depths[other] = depths[node] + 1
                    children[node].append(other)
                    queue.append(other)
    return depths, children


def _by_label(edge: tuple[Hashable, Hashable, str]) -> str:
    return str(edge[2])
