"""A trainer that costs nothing, so that the tests are about the front."""

from dataclasses import dataclass

import numpy as np

from kglink.rankers.folder import Saved
from kglink.training.job import Step


@dataclass(frozen=True)
class Options:
    encoder: str = "some/model"
    steps: int = 2
    rate: float = 0.5
    parts: tuple[str, ...] = ("a",)


PRESETS = {"default": Options(), "long": Options(steps=4)}
jobs, steps = [], []


def work(number):
    steps.append(number)
    return Step({"x": np.array(number)})


def train(job):
    jobs.append(job)
    numbers = job.progress(range(job.options.steps), "Counting")
    done = [job.checkpoint.once(f"step/{n}.0", lambda n=n: work(n)).arrays["x"] for n in numbers]
    (job.folder / f"extra-{job.seed}").write_text("extra")
    return Saved("default", {"seed": job.seed}, {"x": np.array(done)})
