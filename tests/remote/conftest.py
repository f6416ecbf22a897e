import os

import pytest

from kg_loaders.remote import connect, pacing

from . import graphs, servers
from .stand_in import index_terms, stand_in

CONTACT = "operator@example.org"


@pytest.fixture(autouse=True)
def _fresh_settings(monkeypatch, tmp_path):
    """An empty cache, none of the user's settings, and no way to the real services."""
    for name in [name for name in os.environ if name.startswith("KGLINK_")]:
        if name not in ("KGLINK_HOME", "KGLINK_CACHE"):
            monkeypatch.delenv(name)
    nowhere = f"http://127.0.0.1:{servers.closed_port()}"
    for name in ("WIKIDATA_SPARQL", "WIKIDATA_API", "DBPEDIA_SPARQL"):
        monkeypatch.setenv(f"KGLINK_{name}", f"{nowhere}/{name.lower()}")
    monkeypatch.setenv("KGLINK_CONTACT", CONTACT)
    for module in ("cache", "pacing", "pull"):  # the prepared encoder stays where it is
        monkeypatch.setattr(f"kg_loaders.remote.{module}.cache_folder", lambda: tmp_path / "cache")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The client's waits, which move its clock on instead of taking time."""
    taken, now = [], pacing.now
    monkeypatch.setattr(pacing, "pause", taken.append)
    monkeypatch.setattr(pacing, "now", lambda: now() + sum(taken))
    return taken


@pytest.fixture(scope="session")
def serve(tmp_path_factory, unavailable):
    """Starts a real server on some Turtle."""

    def start(server, turtle, **options):
        if not servers.program({"oxigraph": "oxigraph", "virtuoso": "virtuoso-t"}[server]):
            unavailable("needs `pip install oxigraph` and Debian's virtuoso-opensource-7-bin")
        folder = tmp_path_factory.mktemp(server)
        (folder / "graph.ttl").write_text(turtle, encoding="utf-8")
        (folder / "noise.txt").write_text("the\nwho\nof\n")  # words that Virtuoso does not index
        return getattr(servers, server)(folder, [folder / "graph.ttl"], **options)

    return start


@pytest.fixture(scope="session")
def oxigraph_url(serve):
    with serve("oxigraph", graphs.DBPEDIA) as url:
        yield url


@pytest.fixture(scope="session")
def virtuoso_url(serve):
    with serve("virtuoso", graphs.DBPEDIA, max_rows=graphs.ROW_CAP) as url:
        yield url


@pytest.fixture(scope="session")
def _wikidata_parts(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    (folder / "all.ttl").write_text(graphs.WIKIDATA + graphs.SCHOLARLY, encoding="utf-8")
    index_terms([folder / "all.ttl"], folder / "terms.db")
    with serve("oxigraph", graphs.WIKIDATA) as url:
        yield url, folder / "terms.db"


@pytest.fixture
def wikidata(_wikidata_parts, _fresh_settings, monkeypatch):
    """The stand-in, at which the name "wikidata" now points."""
    with stand_in(*_wikidata_parts) as server:
        monkeypatch.setenv("KGLINK_WIKIDATA_SPARQL", server.sparql)
        monkeypatch.setenv("KGLINK_WIKIDATA_API", server.api)
        yield server


@pytest.fixture
def dbpedia(virtuoso_url, _fresh_settings, monkeypatch):
    """Virtuoso behind a recorder, at which the name "dbpedia" now points."""
    with stand_in(virtuoso_url) as server:
        monkeypatch.setenv("KGLINK_DBPEDIA_SPARQL", server.sparql)
        yield server


@pytest.fixture
def oxigraph(oxigraph_url):
    with stand_in(oxigraph_url) as server:
        yield server


@pytest.fixture(params=["oxigraph", "virtuoso"])
def endpoint(request):
    """The same graph on each real server, known only by its URL."""
    return connect(request.getfixturevalue(f"{request.param}_url"))
