import pytest
import requests
import spotlight

TEXT = "🎉 Marie Curie was born in Warsaw"


def names(url, **options):
    return [
        own["surfaceForm"] for own in spotlight.annotate(f"{url}/rest/annotate", TEXT, **options)
    ]


def test_the_pyspotlight_client(url):
    curie, warsaw = spotlight.annotate(f"{url}/rest/annotate", TEXT)
    assert curie["URI"] == "http://www.wikidata.org/entity/Q7186"
    assert "Wikidata:Q5" in curie["types"].split(",")
    assert TEXT[warsaw["offset"] :] == warsaw["surfaceForm"] == "Warsaw"
    assert 0 <= curie["percentageOfSecondRank"] < 1
    with pytest.raises(spotlight.SpotlightException, match="No Resources"):
        spotlight.annotate(f"{url}/rest/annotate", "nothing here")


def test_types_support_and_confidence_filter(url):
    assert names(url, filters={"types": "Wikidata:Q2221906,DBpedia:Place"}) == ["Warsaw"]
    assert names(url, filters={"types": "wd:Q5", "policy": "blacklist"}) == ["Warsaw"]
    found = spotlight.annotate(f"{url}/rest/annotate", TEXT)
    for option, field in (("support", "support"), ("confidence", "similarityScore")):
        best = max(found, key=lambda own: own[field])
        assert names(url, **{option: best[field]}) == [best["surfaceForm"]]


def test_get_and_post_agree_and_every_value_is_a_string(url):
    reply = requests.get(f"{url}/rest/annotate", {"text": "in Zürich"}).json()
    assert reply == requests.post(f"{url}/rest/annotate", "text=in Zürich".encode()).json()
    [resource] = reply.pop("Resources")
    assert {type(value) for value in [*reply.values(), *resource.values()]} == {str}


@pytest.mark.parametrize("name", ["url", "sparql"])
def test_nothing_is_fetched_or_run(url, name):
    reply = requests.get(f"{url}/rest/annotate", {"text": TEXT, name: f"{url}/health"})
    assert reply.status_code == 400
