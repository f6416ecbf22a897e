"""Whatever part of a request is wrong, the server blames the request or answers it."""

import json

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from ..faults.damage import damaged

LINK = {"text": "Oslo", "id": 1, "lang": "en", "mentions": [[0, 4]], "context": {"a": [1]}}
PROPERTY = {"pid": "P17", "v": [{"id": "Q20"}, "20.5"]}
QUERY = {"query": "Oslo", "type": ["Q515"], "type_strict": "all", "properties": [PROPERTY]}


@pytest.mark.parametrize(
    ("path", "field", "body"),
    [
        ("link", None, LINK | {"types": ["Q515"], "threshold": 0.5, "top_k": 1}),
        ("link", None, {"texts": ["Oslo", LINK], "lang": "de"}),
        ("reconcile", "queries", {"q0": QUERY | {"limit": 1}}),
        ("reconcile", "extend", {"ids": ["Q585"], "properties": [{"id": "P17"}]}),
    ],
)
@given(st.data())
def test_a_damaged_request(url, path, field, body, data):
    text = json.dumps(data.draw(damaged(body)))
    reply = requests.post(f"{url}/{path}", {field: text} if field else text)
    assert reply.status_code in (200, 400), reply.text
    assert reply.ok or reply.json()["error"]
