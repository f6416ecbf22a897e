"""The real services. Opt in: KGLINK_TEST_LIVE=1 KGLINK_CONTACT=you@example.org pytest THIS_FILE"""

import os

import pytest

import kglink
from kg_loaders.remote import connect

from .graphs import DBO, DBR, WD, WDT

pytestmark = pytest.mark.skipif(
    os.environ.get("KGLINK_TEST_LIVE") != "1", reason="asks the real services: KGLINK_TEST_LIVE=1"
)
SERVICES = pytest.mark.parametrize(
    ("name", "curie", "warsaw", "birthplace"),
    [
        ("wikidata", WD + "Q7186", WD + "Q270", WDT + "P19"),
        ("dbpedia", DBR + "Marie_Curie", DBR + "Warsaw", DBO + "birthPlace"),
    ],
)


@pytest.fixture(autouse=True)
def _fresh_settings():
    """Unlike in the other tests, the user's addresses and contact hold."""


@pytest.fixture(autouse=True)
def pauses():
    """Unlike in the other tests, the client really waits."""


@SERVICES
def test_linking(name, curie, warsaw, birthplace):
    result = kglink.link("Was Marie Curie born in Warsaw?", kg=connect(name, cache=False))
    assert [link.iri for link in result] == [curie, warsaw]
    assert result[0].label == "Marie Curie" and result[0].description


@SERVICES
def test_the_graph(name, curie, warsaw, birthplace):
    kg = connect(name, cache=False)
    assert kg.find(["Warschau"], lang="de")[0][0].iri == warsaw
    assert (curie, birthplace, warsaw) in kg.connections([[curie, warsaw]])[0]
    assert "birth" in kg.labels([birthplace])[0]
    assert any(len(above) > 1 for above in kg.superclasses(kg.entities([warsaw])[0].types))


@SERVICES
def test_pull(name, curie, warsaw, birthplace, tmp_path):
    where = f"<{curie}> <{birthplace}> ?entity"
    assert warsaw in set(kglink.pull(tmp_path / "store", name, where=where, lang="en"))
