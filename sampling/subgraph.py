"""Bounded neighbourhoods, as networkx graphs."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from kg_loaders.graph import KnowledgeGraph
from sampling.neighbours import sample_triples
from sampling.verbalise import readable_names

if TYPE_CHECKING:
    import networkx


def neighbourhood(
    kg: KnowledgeGraph,
    centres: Sequence[str],
    hops: int = 1,
    limit: int = 100,
    lang: str | None = None,
    seed: int = 0,
) -> "networkx.MultiDiGraph":
    """The centres, what lies within `hops` of them, and the triples that join those.

    Nearer entities come first, up to `limit` in all; a hub's neighbours are sampled. A node is an
    IRI with a `label` and its `hops` from a centre. An edge, keyed by predicate, has a `label`.
    """
    import networkx

    distances = dict.fromkeys(centres, 0)
    triples = set()
    for hop in range(1, hops + 1):
        frontier = [iri for iri, distance in distances.items() if distance == hop - 1]
        if not frontier or len(distances) >= limit:
            break
        samples = sample_triples(kg, frontier, [()] * len(frontier), 2 * limit, seed)
        for triple in filter(None, chain.from_iterable(zip_longest(*samples))):  # each in turn
            new = {triple.subject, triple.object} - distances.keys()
            if not new or len(distances) < limit:
                distances |= dict.fromkeys(new, hop)
                triples.add(triple)
    triples.update(kg.connections([distances.keys()])[0])

    names = readable_names(kg, chain(distances, (triple.predicate for triple in triples)), lang)
    graph = networkx.MultiDiGraph()
    graph.add_nodes_from((iri, {"label": names[iri], "hops": n}) for iri, n in distances.items())
    graph.add_edges_from((s, o, p, {"label": names[p]}) for s, p, o in sorted(triples))
    return graph
