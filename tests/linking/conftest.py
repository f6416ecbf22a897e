import pytest

import kglink


@pytest.fixture(scope="session")
def linker():
    return kglink.Linker("demo")


@pytest.fixture(scope="session")
def found():
    """A result as (mention, Q-id) pairs."""
    return lambda result: [(link.mention, link.iri and link.iri.split("/")[-1]) for link in result]


@pytest.fixture
def graph(tmp_path):
    """Builds a store from Turtle, with `:`, `rdfs:`, `skos:`, `dbo:` and `xsd:` declared."""

    def build(turtle):
        source = tmp_path / "graph.ttl"
        source.write_text(
            "@prefix : <http://example.org/> . @prefix dbo: <http://dbpedia.org/ontology/> .\n"
            "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
            "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n"
            "@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n" + turtle,
            encoding="utf-8",
        )
        return kglink.load(tmp_path / "store", source, progress=False)

    return build
