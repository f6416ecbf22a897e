"""The links anywhere in a document are evidence for its doubtful ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import exp, log
from statistics import fmean
from typing import TYPE_CHECKING

from kg_loaders.graph import KnowledgeGraph, NameKind
from kg_loaders.names import key
from kglink.cache import MemoryCache
from kglink.decoding import names_of
from kglink.discourse.changes import reweighed
from kglink.document import Document, Mention

if TYPE_CHECKING:
    import networkx as nx

DOUBTFUL = 0.1  # the least score that the rest of a document may make a link of
CONSIDERED = 12  # candidates of a mention
_NEIGHBOURS = 30  # of an entity
_LEAST = 0.002  # the score of a candidate that the document can still raise
_ROUNDS = 2
_SUPPORT = 14.0  # the weight of all the evidence from other names, at its strongest
_UNNAMED = 0.3  # of that, for a candidate that has no such name
_LIFT = 0.5  # of that, against no link
_SAME_NAME = 0.5  # the share of a mention's score that the other uses of its name decide

Beliefs = Mapping[str, Mapping[str, float]]  # each name's probability for each of its candidates

_neighbours: MemoryCache[tuple[str, str], list[str]] = MemoryCache(50_000)
_weights: MemoryCache[tuple[str, str], float] = MemoryCache(100_000)


def agreed(document: Document, kg: KnowledgeGraph) -> Document:
    """A name has one sense in a document, and entities that are neighbours occur together."""
    uses = defaultdict(list)
    for mention in names_of(document, DOUBTFUL):
        if mention.candidates and not mention.antecedent:
            uses[key(mention.text)].append(mention)
    first = {name: _mean(mentions) for name, mentions in uses.items()}
    graph = _graph([*{iri: None for own in first.values() for iri in own}], kg)
    found = kg.find([own[0].text for own in uses.values()]) if kg.indexed else [()] * len(uses)
    bearers = [{m.iri for m in own if m.kind < NameKind.PART} for own in found]
    beliefs = first
    for _ in range(_ROUNDS):
        support = _support(graph, beliefs)
        odds = {n: _odds(first[n], support[n], own) for n, own in zip(uses, bearers, strict=True)}
        beliefs = {name: _raised(own, odds[name]) for name, own in first.items()}
    new = {}
    for name, mentions in uses.items():
        for mention in mentions:
            factors, reasons = [], []
            for iri, score in ((c.iri, c.score + 1e-6) for c in mention.candidates):
                shared = 1 - _SAME_NAME + _SAME_NAME * first[name].get(iri, score) / score
                factors.append(odds[name].get(iri, 1) * shared)
                reasons.append(_reason(support[name].get(iri), shared, uses))
            if any(abs(factor - 1) > 0.01 for factor in factors):
                new[id(mention)] = reweighed(mention, factors, reasons)
    return replace(document, mentions=tuple(new.get(id(m), m) for m in document.mentions))


def _mean(mentions: Sequence[Mention]) -> dict[str, float]:
    scores: dict[str, float] = defaultdict(float)
    for candidate in (c for mention in mentions for c in mention.candidates[:CONSIDERED]):
        if candidate.score >= _LEAST:
            scores[candidate.iri] += candidate.score / len(mentions)
    return scores


def _odds(
    scores: Mapping[str, float], support: Mapping[str, tuple[float, str]], bearers: set[str]
) -> dict[str, float]:
    """Support says much of which namesake is meant, and little of whether any is."""
    odds = {
        iri: exp(own * (1 if iri in bearers else _UNNAMED)) for iri, (own, _) in support.items()
    }
    before = sum(scores.values())
    gain = sum(score * odds[iri] for iri, score in scores.items()) / before if before else 1
    return {iri: own / gain ** (1 - _LIFT) for iri, own in odds.items()}


def _raised(scores: Mapping[str, float], odds: Mapping[str, float]) -> dict[str, float]:
    weights = {iri: score * odds[iri] for iri, score in scores.items()}
    total = max(1 - sum(scores.values()), 0) + sum(weights.values())
    return {iri: weight / total for iri, weight in weights.items()}


def _graph(iris: list[str], kg: KnowledgeGraph) -> "nx.DiGraph":
    """From each candidate to itself and its objects. A hub weighs little."""
    import networkx as nx  # short texts never need it

    def objects(keys: list[tuple[str, str]]) -> list[list[str]]:
        new = [iri for _, iri in keys]
        types = (entity.types if entity else () for entity in kg.entities(new))
        found = (
            [o for r, some in own.items() if not r.inverse for o in some[:10] if o not in classes]
            for own, classes in zip(kg.relations(new), types, strict=True)
        )
        return [own[:_NEIGHBOURS] for own in found]

    def weights(keys: list[tuple[str, str]]) -> list[float]:
        relations = kg.relations([iri for _, iri in keys])
        counts = (sum(len(some) for r, some in own.items() if r.inverse) for own in relations)
        return [max(0, 1 - log(1 + count) / log(30_000)) for count in counts]

    graph, version = nx.DiGraph(), kg.version
    found = _neighbours.get([(version, iri) for iri in iris], objects) if kg.indexed else []
    graph.add_nodes_from(iris)
    graph.add_edges_from((i, o) for i, own in zip(iris, found, strict=False) for o in (i, *own))
    nodes = [node for node, count in graph.in_degree if count > 1]
    weighed = zip(nodes, _weights.get([(version, node) for node in nodes], weights), strict=True)
    nx.set_node_attributes(graph, dict(weighed), "weight")
    return graph


def _support(graph: "nx.DiGraph", beliefs: Beliefs) -> dict[str, dict[str, tuple[float, str]]]:
    """For each name's candidates: the log-odds from other names, and the foremost of those."""
    claims: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))  # on each node
    weights = dict(graph.nodes(data="weight"))
    for name, scores in beliefs.items():
        for iri, score in scores.items():
            for node in filter(weights.get, graph.successors(iri)):
                claims[node][name] += score
    # The more neighbours the candidates have, the more they share by chance.
    neighbours = fmean([count for _, count in graph.out_degree if count] or [1])
    strength = _SUPPORT / max(neighbours / 3, 1) ** 1.5
    totals = {node: sum(own.values()) for node, own in claims.items()}
    leaders = {node: sorted(own, key=own.__getitem__)[-2:] for node, own in claims.items()}

    def supported(name: str, iri: str) -> tuple[float, str]:
        nodes = filter(weights.get, graph.successors(iri))
        shares = {n: weights[n] * (1 - exp(claims[n][name] - totals[n])) for n in nodes}
        best = max(shares, key=shares.__getitem__, default=None)
        others = [other for other in leaders[best] if other != name] if best else []
        return strength * (1 - exp(-sum(shares.values()))), others[-1] if others else ""

    return {name: {iri: supported(name, iri) for iri in own} for name, own in beliefs.items()}


def _reason(
    support: tuple[float, str] | None, shared: float, uses: Mapping[str, list[Mention]]
) -> str:
    if support and support[1] and support[0] > log(shared):
        return f"the graph connects it with “{uses[support[1]][0].text}”, elsewhere in the document"
    return "the name means that elsewhere in the document"
