"""Whatever happens to `link --output`, the earlier file is whole, and running again finishes."""

import random
import signal
from pathlib import Path

import pytest

from kglink import KglinkError
from kglink.cli.files import output_stream


@pytest.fixture(params=["jsonl", "csv"])
def link(request, strained, demo):
    Path("in.txt").write_text("Nairobi\nZürich or Oslo\n" * 60, "utf-8")
    Path("out").mkdir()
    output = Path(f"out/links.{request.param}")

    def run(*more, **options):
        output.write_text("earlier")
        command = ["link", "--kg", demo, "--ranker", "prior", "-i", "in.txt", "-o", output]
        outcome = strained(*command, *more, **options)
        outcome.output, outcome.others = output.read_bytes(), {*Path("out").iterdir()} - {output}
        return outcome

    return run


def test_a_kill_at_any_point(link):
    whole = link(kill_at=-1)
    steps, seen = int(whole.steps), set()  # one more, with a draft to delete
    for point in [*random.Random(0).sample(range(steps), 12), *range(steps - 4, steps + 1)]:
        killed = link(kill_at=point)
        assert killed.status == -signal.SIGKILL
        assert len(killed.others) <= 1  # its own draft, and none of the runs before it
        seen.add(killed.output)
    assert seen == {b"earlier", whole.output}
    assert link(kill_at=steps - 20).others
    again = link()
    assert (again.output, again.others) == (whole.output, set())


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_request_to_stop_leaves_nothing(link, sent):
    stopped = link(kill_at=int(link(kill_at=-1).steps) - 20, signal=sent)
    assert stopped.status in (1, 128 + sent)
    assert (stopped.output, stopped.others) == (b"earlier", set())


def test_a_full_disk(link):
    whole = link().output
    for room in (0, 10_000, len(whole) - 1):
        full = link(room=room)
        assert "is as it was" in full.error
        assert (full.status, full.output, full.others) == (1, b"earlier", set())


@pytest.mark.parametrize("link", ["jsonl"], indirect=True)
def test_workers_end_when_their_parent_is_killed(link):
    """A run is reported only once its workers are gone too."""
    Path("in.txt").write_text("Nairobi\n" * 1500)
    killed = link("--workers", 2, kill_at=1200)
    assert (killed.status, killed.output) == (-signal.SIGKILL, b"earlier")
    assert any(draft.stat().st_size for draft in killed.others)  # so they had begun


def test_of_two_runs_at_once_the_later_one_wins(tmp_path):
    output = tmp_path / "links.jsonl"
    with pytest.raises(KglinkError, match="later run"), output_stream(str(output)) as first:
        first.write("first")
        with output_stream(str(output)) as second:
            second.write("second")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(output, "second")]
