"""The one loop that trains every part of the matcher, with a checkpoint after each epoch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

import torch

from kg_loaders.errors import KglinkError
from kglink.training.checkpoint import Step
from kglink.training.job import Job

Tensors = dict[str, torch.Tensor]


class Epoch(NamedTuple):
    title: str
    rates: Sequence[tuple[Iterable[torch.Tensor], float]]  # what learns, and how fast
    items: Callable[[Random], list[Any]]  # in the order they are to be seen
    loss: Callable[[list[Any]], torch.Tensor]  # of a batch of those


def run(job: Job, name: str, state: Mapping[str, torch.Tensor], epochs: list[Epoch]) -> list[float]:
    """Trains the tensors of `state` in place, and returns each epoch's mean loss.

    An epoch depends only on the seed and the tensors, so a resumed run ends as a whole one does.
    """
    losses: list[float] = []
    if step := job.checkpoint.load(name):
        losses = step.state
        for key, tensor in state.items():
            tensor.detach().copy_(torch.tensor(step.arrays[key]))
    for number, epoch in list(enumerate(epochs, 1))[len(losses) :]:
        rng = Random(f"{job.seed} {name} {number}")
        with torch.random.fork_rng():
            torch.manual_seed(rng.getrandbits(32))
            losses.append(_epoch(job, epoch, rng, f"{epoch.title} {number}/{len(epochs)}"))
        job.checkpoint.save(name, Step(arrays(state), losses))
    return losses


def arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Any]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def initial(job: Job, shapes: Mapping[str, tuple[tuple[int, ...], float]]) -> Tensors:
    """Weights to learn, by their shapes and the fan-ins that set their scale."""
    generator = torch.Generator().manual_seed(job.seed)
    return {
        name: (torch.randn(shape, generator=generator) / fan_in**0.5)
        .to(job.device)
        .requires_grad_()
        for name, (shape, fan_in) in shapes.items()
    }


def shuffled(items: Sequence[Any]) -> Callable[[Random], list[Any]]:
    return lambda rng: rng.sample(items, len(items))


def _epoch(job: Job, epoch: Epoch, rng: Random, title: str) -> float:
    groups = [{"params": list(tensors), "lr": rate} for tensors, rate in epoch.rates]
    optimiser = torch.optim.Adam(groups)
    items, size, total = epoch.items(rng), job.options.batch, 0.0
    for first in job.progress(range(0, len(items), size), title):
        batch = items[first : first + size]
        optimiser.zero_grad()
        loss = epoch.loss(batch)
        if not loss.isfinite():
            raise KglinkError(f"{title} diverged. Train again with a lower learning rate.")
        loss.backward()
        optimiser.step()
        total += loss.item() * len(batch)
    return total / max(len(items), 1)
