import threading
from contextlib import ExitStack, contextmanager

import pytest

from kglink import Linker, load
from kglink.server import run
from kglink.server.settings import Settings

SHOP = r"""
@prefix : <http://shop.example/kg#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix schema: <http://schema.org/> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .

:Tool rdfs:label "tool" . :Gift rdfs:label "gift" . :Maker rdfs:label "maker" .
:sku rdfs:label "article number" . :made rdfs:label "first made" .
:old a :Tool ; rdfs:label "Zorblat" ; schema:description "a saw" ; :sku "ZB-1001" ;
    :made "1961-04-12"^^xsd:date ; :weight 1.5 ; :teeth 40 ; :maker :acme ;
    :motto "sharp"@en, "scharf"@de ; :patent "1960"^^xsd:gYear .
:new a :Tool, :Gift ; rdfs:label "Zorblat" ; schema:description "a drill" ; :sku "ZB-2002" ;
    :made "2004-02-04"^^xsd:date ; :maker <http://shop.example/B&Q+Co_100%25> .
:acme a :Maker ; rdfs:label "Acme Works" ; :sells :old .
<http://shop.example/B&Q+Co_100%25> a :Maker ; rdfs:label "Brill and Quill" .

:odd rdfs:label "<script>window.ran = 1</script>" .
<javascript:window.ran=2> a :odd ; :odd :acme ; :odd "<img src=x onerror='window.ran = 3'>" ;
    rdfs:label "\"><script>window.ran = 4</script>" ;
    <http://www.w3.org/2004/02/skos/core#altLabel> "Quuxly" ;
    schema:description "</title></svg><img src=x onerror='window.ran = 5'>" .
"""


@contextmanager
def serving(linker, **settings):
    server = run.server(linker, Settings(**settings))
    with run.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Starts a real server on loopback, and gives its address."""
    with ExitStack() as stack:
        yield lambda linker, **settings: stack.enter_context(serving(linker, **settings))


@pytest.fixture(scope="session")
def linker():
    return Linker("demo", "fast")


@pytest.fixture(scope="session")
def url(linker):
    with serving(linker) as address:
        yield address


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A private graph, with namesakes, awkward IRIs, and markup in its texts."""
    file = tmp_path_factory.mktemp("shop") / "shop.ttl"
    file.write_text(SHOP, encoding="utf-8")
    return Linker(load(file.parent / "shop", file, progress=False), "fast")


@pytest.fixture(scope="session")
def shop_url(shop):
    with serving(shop) as address:
        yield address
