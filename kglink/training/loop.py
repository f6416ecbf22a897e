"""The one loop of gradient descent, with a checkpoint after each epoch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kg_loaders.errors import KglinkError
from kglink.extras import needs_extra
from kglink.training.job import Job, Step

with needs_extra("train"):
    import torch

T = TypeVar("T")
Arrays = dict[str, np.ndarray]
Tensors = dict[str, torch.Tensor]
Shapes = Mapping[str, tuple[tuple[int, ...], float]]

_WARM_UP = 0.03  # of a run whose rates decay
_LARGEST_GRADIENT = 5.0


class Epoch(NamedTuple):
    title: str
    rates: Mapping[str, float]  # by the longest prefix of a weight's name; the others stand still
    batches: Callable[[Random], Sequence[Any]]
    loss: Callable[[Any], torch.Tensor]


def fit(
    job: Job | None,
    name: str | None,
    weights: Tensors,
    epochs: Sequence[Epoch],
    decay: bool = False,
) -> list[float]:
    """Trains `weights` in place with Adam, and returns each epoch's mean loss.

    With `decay`, the rates warm up and then fall to zero. A job's run that has a `name` is resumed
    from its checkpoint, and ends as an unbroken one does.
    """
    optimiser = torch.optim.Adam([{"params": [w]} for w in weights.values()], fused=True)
    losses: list[float] = []
    if job and name and (step := job.checkpoint.load(name)):
        losses = step.state
        _restore(step.arrays, weights, optimiser)
    for number, epoch in list(enumerate(epochs))[len(losses) :]:
        rng = Random(f"{job.seed if job else 0} {name} {number}")
        batches, title = epoch.batches(rng), f"{epoch.title} {number + 1}/{len(epochs)}"
        shares = (number + (np.arange(len(batches)) + 0.5) / max(len(batches), 1)) / len(epochs)
        factors = np.minimum(shares / _WARM_UP, (1 - shares) / (1 - _WARM_UP)) ** decay
        steps = zip(job.progress(batches, title) if job else batches, factors.tolist(), strict=True)
        with torch.random.fork_rng():
            torch.manual_seed(rng.getrandbits(32))
            losses.append(_epoch(epoch, title, weights, optimiser, steps))
        if job and name:
            job.checkpoint.save(name, Step(_snapshot(weights, optimiser), losses))
    return losses


def minimise(weights: torch.Tensor, loss: Callable[[], torch.Tensor], steps: int) -> None:
    """L-BFGS, for the few weights of a calibration."""
    optimiser = torch.optim.LBFGS([weights], max_iter=steps, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        (value := loss()).backward()
        return value

    optimiser.step(closure)


def arrays(tensors: Mapping[str, torch.Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def tensors(weights: Mapping[str, np.ndarray], device: str) -> Tensors:
    """Copies to learn."""
    return {
        name: torch.tensor(array, dtype=torch.float32, device=device, requires_grad=True)
        for name, array in weights.items()
    }


def initial(shapes: Shapes, seed: int) -> Arrays:
    """Random weights, by their shapes and standard deviations."""
    rng = np.random.default_rng(seed)
    return {name: rng.normal(0, spread, shape) for name, (shape, spread) in shapes.items()}


def dense(inputs: int, outputs: int, gain: float = 1) -> tuple[tuple[int, ...], float]:
    """A matrix that keeps the size of what passes through it, times `gain`."""
    return (inputs, outputs), gain / inputs**0.5


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def shuffled(items: Sequence[T], size: int) -> Callable[[Random], list[Sequence[T]]]:
    return lambda rng: chunks(rng.sample(items, len(items)), size)


def _rate(name: str, rates: Mapping[str, float]) -> float:
    return rates.get(max(filter(name.startswith, rates), key=len, default=name), 0)


def _epoch(
    epoch: Epoch,
    title: str,
    weights: Tensors,
    optimiser: torch.optim.Optimizer,
    steps: Iterable[tuple[Any, float]],
) -> float:
    """Each step is a batch, and a factor for the rates."""
    rates, losses = [_rate(name, epoch.rates) for name in weights], []
    learning = [
        w for w, rate in zip(weights.values(), rates, strict=True) if rate and w.requires_grad
    ]
    for batch, factor in steps:
        if not (loss := epoch.loss(batch)).isfinite():
            raise KglinkError(f"{title} diverged. Train again with a lower learning rate.")
        losses.append(loss.item())
        if learning:
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = factor * rate
            optimiser.zero_grad()
            loss.backward(inputs=learning)
            torch.nn.utils.clip_grad_norm_(learning, _LARGEST_GRADIENT)
            optimiser.step()
    return sum(losses) / max(len(losses), 1)


def _snapshot(weights: Tensors, optimiser: torch.optim.Optimizer) -> Arrays:
    moments = {
        f"{part} of {name}": value
        for name, weight in weights.items()
        for part, value in optimiser.state.get(weight, {}).items()
    }
    return arrays(weights | moments)


def _restore(
    saved: Mapping[str, np.ndarray], weights: Tensors, adam: torch.optim.Optimizer
) -> None:
    for key, array in saved.items():
        part, _, name = key.rpartition(" of ")
        value = torch.tensor(array, device=weights[name].device)
        if part:
            adam.state[weights[name]][part] = value
        else:
            weights[name].detach().copy_(value)
