"""An entity's facts, as the records that a graph hands out."""

from collections import defaultdict
from collections.abc import Sequence

from kg_loaders.facts import Fact, Role
from kg_loaders.graph import Entity, Relation, Value
from kg_loaders.store.schema import LINKING, NAMING


def entity(iri: str, facts: Sequence[Fact]) -> Entity | None:
    """The names of the redirects among the facts become aliases."""
    own = [fact for fact in facts if fact[0] == iri]
    if not own or any(fact[1] in (Role.EXCLUDED, Role.DEPRECATED) for fact in own):
        return None
    moved = {subject for subject, role, _, to, _ in facts if role is Role.REDIRECT and to == iri}
    borrowed = [fact for fact in facts if fact[1] in NAMING and fact[0] in moved - {iri}]
    texts: dict[Role, dict[str, str]] = defaultdict(dict)
    for _, role, _, text, tag in own:
        texts[role].setdefault(tag, text)
    aliases: dict[str, dict[str, None]] = defaultdict(dict)
    values: dict[str, list[Value]] = defaultdict(list)
    for _, role, predicate, text, tag in own + borrowed:
        if role in NAMING and text != texts[Role.LABEL].get(tag):
            aliases[tag][text] = None
        elif role is Role.VALUE:
            values[predicate].append(Value(text, tag))
    return Entity(
        iri,
        texts[Role.LABEL],
        {tag: tuple(names) for tag, names in aliases.items()},
        texts[Role.DESCRIPTION],
        texts[Role.ABSTRACT],
        tuple(sorted({fact[3] for fact in own if fact[1] is Role.TYPE})),
        tuple(fact[3] for fact in own if fact[1] is Role.SAME_AS),
        {predicate: tuple(found) for predicate, found in values.items()},
    )


def relations(iri: str, facts: Sequence[Fact]) -> dict[Relation, list[str]]:
    found = defaultdict(list)
    for subject, role, predicate, target, _ in facts:
        if role in LINKING:
            if subject == iri:
                found[Relation(predicate)].append(target)
            if target == iri:
                found[Relation(predicate, inverse=True)].append(subject)
    return dict(found)
