"""Context-aware neighbour sampling: Algorithm 1 of the multi-grained matching paper."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from random import Random

from kg_loaders.graph import KnowledgeGraph, Relation, Triple

Neighbours = Mapping[Relation, Sequence[str]]


def sample_triples(
    kg: KnowledgeGraph,
    subjects: Sequence[str],
    context: Sequence[Collection[str]],
    size: int = 5,
    seed: int = 0,
) -> list[list[Triple]]:
    """Up to `size` different triples about each subject, read in either direction.

    `context[i]` holds the candidates of the other mentions in the text of `subjects[i]`. Triples
    that reach one of those come first, then one triple a relation, then any others. A sample
    depends only on the seed, the subject and its context.
    """
    joining = _joining_triples(kg, subjects, context)
    return [
        _sample(subject, joined, neighbours, size, seed)
        for subject, joined, neighbours in zip(
            subjects, joining, kg.relations(subjects), strict=True
        )
    ]


def relation_triple(subject: str, relation: Relation, neighbour: str) -> Triple:
    """The triple as the graph states it."""
    if relation.inverse:
        return Triple(neighbour, relation.predicate, subject)
    return Triple(subject, relation.predicate, neighbour)


def _joining_triples(
    kg: KnowledgeGraph, subjects: Sequence[str], context: Sequence[Collection[str]]
) -> list[Sequence[Triple]]:
    """The triples between each subject and its context. Subjects that share one are asked once."""
    contexts = [frozenset(others) for others in context]
    rivals: dict[frozenset[str], set[str]] = defaultdict(set)
    for subject, others in zip(subjects, contexts, strict=True):
        if others:
            rivals[others].add(subject)
    found: dict[tuple[str, frozenset[str]], list[Triple]] = defaultdict(list)
    groups = [others | members for others, members in rivals.items()]
    for others, triples in zip(rivals, kg.connections(groups) if groups else (), strict=True):
        for triple in triples:
            if triple.object in others:
                found[triple.subject, others].append(triple)
            if triple.subject in others and triple.subject != triple.object:
                found[triple.object, others].append(triple)
    return [found.get(pair, ()) for pair in zip(subjects, contexts, strict=True)]


def _sample(
    subject: str, joined: Sequence[Triple], neighbours: Neighbours, size: int, seed: int
) -> list[Triple]:
    """Algorithm 1, for one subject."""
    if size < 1 or not (joined or neighbours):
        return []
    rng = Random(f"{seed} {subject}")
    if len(joined) >= size:
        return rng.sample(joined, size)
    chosen = dict.fromkeys(joined)
    for relation, neighbour in _draws(neighbours, size, rng):
        chosen[relation_triple(subject, relation, neighbour)] = None
        if len(chosen) == size:
            break
    return list(chosen)


def _draws(neighbours: Neighbours, size: int, rng: Random) -> Iterator[tuple[Relation, str]]:
    """One neighbour from each relation, then neighbours from all. Only those drawn are read."""
    relations = [(relation, found) for relation, found in sorted(neighbours.items()) if found]
    rng.shuffle(relations)
    for relation, found in relations:
        yield relation, rng.choice(found)
    rest = [(relation, found) for relation, found in relations if len(found) > 1]
    starts = list(accumulate((len(found) for _, found in rest), initial=0))
    # A triple is listed at most twice (a loop, once each way), so these hold `size` different ones.
    for position in rng.sample(range(starts[-1]), min(starts[-1], 2 * size)):
        index = bisect_right(starts, position) - 1
        relation, found = rest[index]
        yield relation, found[position - starts[index]]
