"""A small networkx graph as SVG: trees from left to right, and arcs for the other edges."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree.ElementTree import Element

from kglink.drawing.layout import Place, places, text_width
from kglink.drawing.svg import Picture, add, canvas, finish

if TYPE_CHECKING:
    import networkx

MOST_NODES = 150
_ROW, _HEIGHT, _MARGIN, _BEND = 30, 22, 8, 56  # pixels
_LONGEST = 30  # letters of a label
_BLUE, _AMBER, _GREY = "#3b82f6", "#f59e0b", "#8b949e"


class _Box(NamedTuple):
    left: int
    right: int
    y: int
    place: Place
    number: int


def diagram(whole: "networkx.MultiDiGraph") -> Picture:
    graph = whole.copy()
    graph.remove_nodes_from(list(whole)[MOST_NODES:])
    labels = {node: _short(own.get("label", node)) for node, own in graph.nodes.items()}
    edges = _edge_labels(graph)
    boxes = _boxes(places(graph), labels, edges)
    linked = {(a, b) for a, b, on in graph.edges(data="linked") if on}
    chosen = {entity for _, entity in linked}

    svg = canvas()
    reaches = [300, *(box.right for box in boxes.values())]
    taken: set[int] = set()
    for (a, b), label in sorted(edges.items(), key=lambda edge: not {*edge[0]} <= chosen):
        strong = (a, b) in linked or {a, b} <= chosen
        group = add(svg, "g", data_ends=f"{boxes[a].number} {boxes[b].number}", **{"class": "edge"})
        colour = _BLUE if strong else _GREY
        if boxes[a].place.column == boxes[b].place.column:
            middle = boxes[a].y + boxes[b].y
            room = bool(linked) and middle not in taken  # a neighbourhood has too many to label
            taken.add(middle)
            reaches.append(_arc(group, boxes[a], boxes[b], label, colour, room))
        else:
            tree = boxes[a].place.parent == b or boxes[b].place.parent == a
            alone = (b, a) not in edges or boxes[b].place.parent == a
            _branch(group, boxes[a], boxes[b], label, colour, tree and alone)
    for node, box in boxes.items():
        own = graph.nodes[node]
        main = node in chosen or own.get("hops") == 0
        _node(svg, node, own, box, _AMBER if "start" in own else _BLUE if main else _GREY)
    bottom = max((box.y for box in boxes.values()), default=0) + _ROW // 2 + _MARGIN
    if len(whole) > len(graph):
        bottom += _ROW
        add(svg, "text", f"{len(graph)} of {len(whole)} nodes are drawn.", x=_MARGIN, y=bottom - 12)
    return finish(svg, max(reaches) + _MARGIN, bottom)


def _short(label: Any) -> str:
    text = str(label)
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


def _edge_labels(graph: "networkx.MultiDiGraph") -> dict[tuple[Hashable, Hashable], str]:
    """One label for all the edges from one node to another."""
    labels = defaultdict(list)
    for a, b, own in graph.edges(data=True):
        labels[a, b].append(f"{own['score']:.2f}" if "score" in own else str(own.get("label", "")))
    return {pair: _short(", ".join(own)) for pair, own in labels.items() if pair[0] != pair[1]}


def _boxes(
    placed: Mapping[Hashable, Place],
    labels: Mapping[Hashable, str],
    edges: Mapping[tuple[Hashable, Hashable], str],
) -> dict[Hashable, _Box]:
    """A column is as wide as its longest label, and leaves room for those of its edges."""
    boxes: dict[Hashable, _Box] = {}
    right = _MARGIN
    for column in sorted({place.column for place in placed.values()}):
        nodes = {node: place for node, place in placed.items() if place.column == column}
        leading = (
            edges.get((p.parent, n)) or edges.get((n, p.parent), "") for n, p in nodes.items()
        )
        left = right + (_BEND + 16 + max(map(text_width, leading)) if column else 0)
        right = left + 20 + max(text_width(labels[node]) for node in nodes)
        for node, place in nodes.items():
            y = _MARGIN + round(_ROW * (place.row + 0.5))
            boxes[node] = _Box(left, right, y, place, len(boxes))
    return boxes


def _node(svg: Element, node: Hashable, own: Mapping[str, Any], box: _Box, colour: str) -> None:
    label = own.get("label", node)
    group = add(svg, "g", data_iri=node, **{"class": "node"})
    add(group, "title", f"{label}: {own.get('description', '')}".removesuffix(": "))
    size = {"width": box.right - box.left, "height": _HEIGHT, "rx": _HEIGHT // 2}
    paint = {"fill": colour, "fill_opacity": 0.1 if colour == _GREY else 0.2, "stroke": colour}
    add(group, "rect", x=box.left, y=box.y - _HEIGHT // 2, **size, **paint)
    middle = (box.left + box.right) // 2
    add(group, "text", _short(label), x=middle, y=box.y + 4, text_anchor="middle")


def _branch(group: Element, a: _Box, b: _Box, label: str, colour: str, plain: bool) -> None:
    """An edge between columns. Unless it is `plain`, its label shows only when it is pointed at."""
    near, far = sorted((a, b))
    x, half = near.right, near.right + _BEND // 2
    line = f"M{x} {near.y}C{half} {near.y} {half} {far.y} {x + _BEND} {far.y}H{far.left}"
    tip = _tip(far.left, far.y, -1) if b is far else _tip(x + _BEND - 2, far.y, 1)
    add(group, "path", d=line + tip, fill="none", stroke=colour, opacity=0.9 if plain else 0.3)
    place = {"x": far.left - 10, "y": far.y + (-4 if plain else 12), "text_anchor": "end"}
    add(group, "text", label, font_size=11, opacity=0.75 * plain, **place)


def _arc(group: Element, a: _Box, b: _Box, label: str, colour: str, plain: bool) -> int:
    """An edge within a column. Returns how far to the right it reaches."""
    x, reach = a.right, min(20 + abs(a.y - b.y) * 3 // 4, 200)
    middle = (a.y + b.y) // 2
    line = f"M{x} {a.y}C{x + reach} {a.y} {x + reach} {b.y} {x} {b.y}{_tip(x, b.y, 1)}"
    add(group, "path", d=line, fill="none", stroke=colour, opacity=0.9 if colour == _BLUE else 0.4)
    left = x + reach * 3 // 4 + 5
    y = middle + (4 if plain else 15)
    add(group, "text", label, x=left, y=y, font_size=11, opacity=0.75 * plain)
    return left + text_width(label)


def _tip(x: int, y: int, tail: int) -> str:
    """An arrowhead whose tail is to the left (-1) or to the right (1)."""
    return f"M{x + 6 * tail} {y - 3}L{x} {y}L{x + 6 * tail} {y + 3}"
