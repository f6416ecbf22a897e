"""The loop of gradient descent that each small network is trained by."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import Any, TypeVar

import numpy as np

from kglink.extras import needs_extra

with needs_extra("train"):
    import torch

T = TypeVar("T")
Arrays = dict[str, np.ndarray]
Tensors = dict[str, torch.Tensor]
Progress = Callable[[Iterable[Any], str], Iterable[Any]]


@dataclass(frozen=True)
class Descent:
    epochs: int
    rate: float  # multiplies each network's own learning rate
    rng: Random
    progress: Progress
    device: str

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(array).to(self.device)
        return tensor.float() if tensor.is_floating_point() else tensor

    def shuffled(self, items: Sequence[T], size: int) -> list[list[T]]:
        order = self.rng.sample(items, len(items))
        return [order[i : i + size] for i in range(0, len(order), size)]

    def __call__(
        self,
        title: str,
        start: Mapping[str, np.ndarray],
        batches: Callable[[], Sequence[T]],
        loss: Callable[[Tensors, T], torch.Tensor],
        rate: float,
        others: Sequence[dict[str, Any]] = (),
    ) -> Arrays:
        """AdamW, with a rate that warms up and then falls to zero. `others` are further groups."""
        weights = {
            name: self.tensor(array).clone().requires_grad_() for name, array in start.items()
        }
        steps = [batch for _ in range(self.epochs) for batch in batches()]
        groups = [{"params": list(weights.values()), "weight_decay": 0.03}, *others]
        optimiser = torch.optim.AdamW(groups, rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: self.rate * min((step + 1) / 50, 1 - step / (len(steps) + 1))
        )
        for batch in self.progress(steps, title):
            optimiser.zero_grad()
            error = loss(weights, batch)
            with _repeatably():
                error.backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 5)
            optimiser.step()
            schedule.step()
        return {name: tensor.detach().cpu().numpy() for name, tensor in weights.items()}


@contextmanager
def _repeatably() -> Iterator[None]:
    """Or several threads would add up the gradients of a table's rows in any order."""
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode("warn")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)


def noise(*shape: int, scale: float = 1) -> np.ndarray:
    """Starting weights that keep the size of what passes through them."""
    return (torch.randn(shape) * scale / shape[0] ** 0.5).numpy()


def dropped(x: torch.Tensor, share: float) -> torch.Tensor:
    """Dropout by one mask for all rows, which costs next to nothing."""
    return x * torch.nn.functional.dropout(torch.ones_like(x[0]), share)
