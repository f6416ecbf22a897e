"""Turns triples into facts."""

import re
from collections.abc import Iterable, Sequence

from kg_loaders.facts import Fact, Role
from kg_loaders.prefixes import PREFIXES
from kg_loaders.profiles.literals import ANY_URI, normal_form
from kg_loaders.profiles.rules import Layer, Rules
from kg_loaders.profiles.titles import dbpedia_twin, title

Statement = tuple[str, str, str, str | None]
"""Subject, predicate, object and the object's tag: None for an IRI, else as in `graph.Value`."""

OBO = "http://purl.obolibrary.org/obo/"
_TEXTS = {
    "label": Role.LABEL,
    "node_label": Role.LABEL,
    "alias": Role.ALIAS,
    "description": Role.DESCRIPTION,
    "abstract": Role.ABSTRACT,
}
_LINKS = {"superclass": Role.SUPERCLASS, "same_as": Role.SAME_AS}
_MARKS = {"exclude": Role.EXCLUDED, "vocabulary": Role.VOCABULARY, "class": Role.CLASS}
_NODES = {"label_node": Role.LABEL_OF, "alias_node": Role.REDIRECT}
_FLAGS = {"exclude": Role.EXCLUDED, "deprecated": Role.DEPRECATED}
_WIKIDATA = (PREFIXES["wd"], PREFIXES["wdt"])
_EDGE, _VALUE = Role.EDGE, Role.VALUE  # the commonest, and slow to look up


def obo_iri(name: str) -> str:
    """The IRI of an id such as GO:0008150. An IRI stays as it is."""
    return name if "://" in name or name.startswith("urn:") else OBO + name.replace(":", "_", 1)


class Profile:
    """Rules for each scope of subjects, so that one load can mix graphs whose habits differ."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._scopes = [
            (re.compile(iris), Rules([layer for layer in layers if layer.iris in ("", iris)]))
            for iris in dict.fromkeys(layer.iris for layer in reversed(layers) if layer.iris)
        ]
        self._unscoped = Rules([layer for layer in layers if not layer.iris])
        self.excluded_classes = frozenset(
            iri for iri, meaning in self._unscoped.classes.items() if meaning == "exclude"
        )
        self.layers = layers

    def predicates(self, meaning: str) -> list[str]:
        """The predicates that mean "label", "alias"... in any scope."""
        pairs = (pair for layer in self.layers for pair in layer.predicates)
        return list(dict.fromkeys(iri for iri, meant in pairs if meant == meaning))

    def rules(self, subject: str) -> Rules:
        for scope, rules in self._scopes:
            if scope.match(subject):
                return rules
        return self._unscoped

    def facts(self, statements: Iterable[Statement]) -> list[Fact]:
        """What some triples say. Runs of one subject are the quickest."""
        facts: list[Fact] = []
        current = None
        text: Fact | None = None
        for written, predicate, value, tag in statements:
            if written != current:
                current = written
                rules = self.rules(written)
                subject = rules.rewrite(written)
                fate = rules.subject(subject)
                if fate in _MARKS:
                    facts.append((subject, _MARKS[fate], "", "", ""))
                wanted = fate in ("keep", "vocabulary")
            if not wanted:
                continue
            meaning = rules.predicates[predicate]
            if meaning == "ignore":
                continue
            if tag is None:
                target = rules.rewrite(value)
                if meaning == "edge" or (meaning == "claim" and target.startswith(_WIKIDATA)):
                    facts.append((subject, _EDGE, predicate, target, ""))
                else:
                    facts += self._link(rules, meaning, subject, predicate, target)
            elif meaning in _TEXTS:
                previous = text
                language = tag[1:] if tag[:1] == "@" else ""
                text = (subject, _TEXTS[meaning], "", value.strip(), language)
                if text != previous and text[3]:  # Wikidata writes each label three times
                    facts.append(text)
                if meaning == "node_label":  # a node that nothing owns is no entity
                    facts.append((subject, Role.VOCABULARY, "", "", ""))
            elif meaning == "replaced":
                facts += self._link(rules, meaning, subject, predicate, obo_iri(value.strip()))
            elif meaning == "sitelinks" and value.isdecimal():
                facts.append((subject, Role.SITELINKS, "", value, ""))
            elif meaning not in _FLAGS:
                facts.append((subject, _VALUE, predicate, *normal_form(value, tag)))
            elif value.lower() not in ("false", "0"):
                facts.append((subject, _FLAGS[meaning], "", "", ""))
        return facts

    def _link(
        self, rules: Rules, meaning: str, subject: str, predicate: str, target: str
    ) -> list[Fact]:
        """The facts in a triple whose object is an IRI, and that is no plain edge."""
        if meaning in _LINKS:
            return [(subject, _LINKS[meaning], predicate, target, "")]
        match meaning:
            case "type":
                fate = rules.classes[target]
                typed: Fact = (subject, Role.TYPE, predicate, target, "")
                if fate in _MARKS:
                    return [(subject, _MARKS[fate], "", "", "")]
                return [typed] if fate == "keep" else []
            case "claim" if "/.well-known/genid/" in target:  # an unknown value
                return []
            case "merged":
                role = Role.REDIRECT if self.rules(target) is rules else Role.SAME_AS
                return [(subject, role, predicate, target, "")]
            case "redirect":
                redirect: Fact = (subject, Role.REDIRECT, predicate, target, "")
                name = title(subject)
                return [redirect, (subject, Role.LABEL, "", *name)] if name else [redirect]
            case "article":
                name = title(subject)
                facts: list[Fact] = [(target, Role.TITLE, "", *name)] if name else []
                if name and subject.startswith("https://en.wikipedia.org/"):
                    facts.append(dbpedia_twin(target, name[0]))
                return facts
            case "replaced":
                return [(subject, role, predicate, target, "") for role in (Role.REPLACED, _EDGE)]
            case "label_node" | "alias_node":
                return [(target, _NODES[meaning], predicate, subject, "")]
            case "exclude" | "deprecated":
                return [(subject, _FLAGS[meaning], "", "", "")]
        return [(subject, Role.VALUE, predicate, target, ANY_URI)]
