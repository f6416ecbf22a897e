"""Any SPARQL 1.1 service, whose only index is of whole literals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kg_loaders.profiles import Profile
from kg_loaders.remote import terms
from kg_loaders.remote.endpoint import Endpoint
from kg_loaders.remote.results import Row

LARGE_GRAPH_PRIOR = 100_000
HIT_VARIABLES = "?i ?s ?p ?o ?target"


class Hit(NamedTuple):
    """A name that a search found, which may or may not be the one wanted."""

    iri: str
    name: str
    language: str
    is_alias: bool
    popularity: float = 0


class Service:
    """Looks a name up in its usual spellings. That is quick on a graph of any size."""

    names_a_query = 25
    finds_only_what_it_holds = True

    def __init__(
        self,
        endpoint: Endpoint,
        profile: Profile,
        top_prior: float = LARGE_GRAPH_PRIOR,
        languages: Sequence[str] = (),
    ) -> None:
        self.endpoint, self.profile, self.top_prior = endpoint, profile, top_prior
        self._languages = languages  # that the graph is known to use

    def search(self, names: list[str], lang: str) -> Iterator[dict[str, list[Hit]]]:
        def pattern(batch: list[str]) -> str:
            found = self._naming(batch, lang)
            if not (redirects := self.predicates("redirect")):
                return found
            return f"{{ {found} }} OPTIONAL {{ ?s {terms.iris(redirects, '|')} ?target }}"

        for batch, rows in self.endpoint.batches(HIT_VARIABLES, pattern, names, self.names_a_query):
            yield self._attributed(batch, rows)

    def search_key(self, name: str, lang: str) -> str:
        """Equal for two searches that are sure to find the same."""
        return f"{lang} {name}"

    def predicates(self, *meanings: str) -> list[str]:
        found = (iri for meaning in meanings for iri in self.profile.predicates(meaning))
        return sorted({iri for iri in found if not iri.endswith("*")})

    def statements(self, subjects: Sequence[str], predicates: Sequence[str]) -> str:
        """A pattern for `?e ?p ?o`."""
        among = terms.iris(predicates, ", ")
        return f"VALUES ?e {{ {terms.iris(subjects)} }} ?e ?p ?o FILTER(?p IN ({among}))"

    def prominence(self, entities: Sequence[str]) -> str:
        """A pattern that binds `?n`, the degree of `?e`."""
        values = f"VALUES ?e {{ {terms.iris(entities)} }}"
        return f"SELECT ?e (COUNT(?from) AS ?n) {{ {values} ?from ?by ?e }} GROUP BY ?e"

    def unsearched(self, name: str, lang: str) -> list[terms.Spelling]:
        """The spellings of a name that `search` may miss, and that `bearers` can look up."""
        return []

    def bearers(self, names: Sequence[terms.Spelling], barred: Sequence[str]) -> str:
        """A pattern for each spelling `?e` as a name `?s ?p ?o`, with the degree `?n` of `?s`."""
        return ""

    def telling(self) -> str:
        """A filter on `?p` that spares the service from sending what would be ignored."""
        return ""

    def described_at(self, iri: str) -> str:
        """The subject under which an IRI's labels are."""
        return iri

    def _naming(self, names: list[str], lang: str) -> str:
        """A pattern for names `?o` of `?s`, each found for the name at index `?i`."""
        tags = sorted({"", *(f"@{tag}" for tag in (lang, "en", "mul", *self._languages))})
        among = terms.iris(self.predicates("label", "alias"), ", ")

        def lookup(index: int, name: str) -> str:
            values = " ".join(terms.literal(text) + tag for text in spellings(name) for tag in tags)
            found = f"VALUES ?o {{ {values} }} ?s ?p ?o FILTER(?p IN ({among}))"
            return f"SELECT ({index} AS ?i) ?s ?p ?o {{ {found} }}"

        return terms.union(lookup(index, name) for index, name in enumerate(names))

    def _attributed(self, names: list[str], rows: list[Row]) -> dict[str, list[Hit]]:
        by_index = defaultdict(list)
        for row in rows:
            by_index[int(row["i"].value)].append(row)
        return {name: self._hits(by_index[index]) for index, name in enumerate(names)}

    def _hits(self, rows: Iterable[Row]) -> list[Hit]:
        hits = set()
        for row in rows:
            if "s" in row and "o" in row and (tag := row["o"].tag) is not None:
                subject = row["s"].value
                meaning = self.profile.rules(subject).predicates[row["p"].value]
                if meaning in ("label", "alias"):
                    language = tag[1:] if tag.startswith("@") else ""
                    is_alias = meaning == "alias" or "target" in row
                    hits.add(
                        Hit(row.get("target", row["s"]).value, row["o"].value, language, is_alias)
                    )
        return sorted(hits)


def shortened(name: str) -> list[str]:
    """The name without what may be an ending, as in "Eiffelturms": fuzzy search finds these."""
    return [name[:-1], name[:-2]] if len(name) > 5 and name[-6:].isalpha() else []


def spellings(name: str) -> list[str]:
    first, *rest = name.lower().split()
    headline = [first.title(), *(word.title() if len(word) > 3 else word for word in rest)]
    cases = (name, name.lower(), name.upper(), name.title(), name.capitalize(), " ".join(headline))
    parts = name.title().split()  # "Orlando, Florida" and "Orlando, FL"
    place = parts[-1].upper() if len(parts[-1]) == 2 else parts[-1]
    qualified = (
        [f"{' '.join(parts[:-1])}, {place}"] if 2 <= len(parts) <= 4 and "," not in name else []
    )
    texts = (*cases, *qualified, *shortened(name.title() if name.islower() else name))
    return sorted({spelling for text in texts for spelling in (text, text.replace("’", "'"))})
