import asyncio

import pytest
from starlette.exceptions import HTTPException

from kglink import KglinkError
from kglink.server.batcher import Batcher, Choices
from kglink.server.settings import Limits


class Echo:
    """Stands in for a linker, and notes each batch."""

    def __init__(self):
        self.batches = []

    def link_many(self, records, **options):
        self.batches.append(texts := [record["text"] for record in records])
        if "fails" in texts:
            raise KglinkError("The endpoint is down.")
        yield from texts


def ask(*requests, **limits):
    async def together():
        calls = (batcher.link([{"text": t} for t in texts], own) for texts, own in requests)
        return await asyncio.gather(*calls, return_exceptions=True)

    batcher = Batcher(linker := Echo(), Limits(**limits))
    return asyncio.run(together()), linker.batches


def test_requests_with_the_same_options_share_a_batch():
    usual, other = Choices(), Choices(top_k=1)
    replies, batches = ask((["a"], usual), (["b"], other), (["c", "d"], usual))
    assert replies == [["a"], ["b"], ["c", "d"]]
    assert batches == [["a", "c", "d"], ["b"]]


@pytest.mark.parametrize("choices", [Choices(), Choices(top_k=1)])
def test_a_large_request_does_not_hold_up_a_small_one(choices):
    many = [str(n) for n in range(500)]
    replies, batches = ask((many, Choices()), (["small"], choices))
    assert replies == [many, ["small"]]
    assert "small" in batches[0] + batches[1]
    assert len(batches) > 4


def test_a_failure_reaches_only_the_request_that_caused_it():
    (good, bad), _ = ask((["a"], Choices()), (["fails"], Choices()))
    assert good == ["a"]
    assert isinstance(bad, KglinkError)


def test_a_full_queue_refuses_and_a_long_text_counts_as_several():
    (first, second, third), batches = ask(
        (["a" * 800], Choices()), (["b", "c"], Choices()), (["d"], Choices()), queue=5
    )
    assert isinstance(second, HTTPException)
    assert (second.status_code, second.headers) == (429, {"Retry-After": "1"})
    assert batches == [first + third]
