"""The optimiser loop of the default configuration's two small networks."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from coseg.checkpoint import Checkpoint, open_checkpoint
from fspcs_training.progress import counted

_SAVE_EVERY = 250

Losses = Callable[[np.random.Generator], Iterator[Tensor]]


def train(
    network: nn.Module, losses: Losses, *, steps: int, rate: float, state: Path | None = None
) -> Iterator[str]:
    """Train, going on from the `state` file if it exists, and yield a line now and then.

    The network ends with a running average of its weights.
    """
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - min(1, 20 / steps)))
    optimizer = Muon(network)
    whole, done = nn.ModuleList([network, average, optimizer]), 0
    if state and state.exists():
        with open_checkpoint(state, "training") as saved:
            whole.load_state_dict(saved.tensors)
            done = saved.settings["step"]

    network.train()
    for first in range(done, steps, _SAVE_EVERY):
        # Each stretch draws afresh from its own seed, so a resumed run equals an unbroken one.
        torch.manual_seed(first)
        last, stream, total = min(first + _SAVE_EVERY, steps), losses(np.random.default_rng(first)), 0.0
        for step in counted(range(first, last), f"Steps {first + 1} to {last} of {steps}"):
            loss = next(stream)
            network.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)  # loose, so that rare blunders count
            # A short warm-up, and a cool-down to zero over the second half.
            optimizer.step(network, step, rate * min((step + 1) / 30, 1, 2 * (1 - step / steps)))
            average.update_parameters(network)
            total += loss.item()
        if state:
            Checkpoint("training", {"step": last}, whole.state_dict()).save(state)
        yield f"Step {last} of {steps}: loss {total / (last - first):.3f}"
    network.load_state_dict(average.module.state_dict())
    network.eval()


class Muon(nn.Module):
    """Orthogonalised momentum for matrices (Jordan et al. 2024), and Adam for all else.

    torch's own works in bfloat16, which most processors only emulate. As a module, it is saved like one.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.moments = nn.ParameterList(torch.zeros(2, *weight.shape) for weight in network.parameters())

    @torch.no_grad()
    def step(self, network: nn.Module, step: int, rate: float) -> None:
        for weight, (mean, square) in zip(network.parameters(), self.moments, strict=True):
            if (gradient := weight.grad) is None:
                continue
            if weight.ndim == 2 and min(weight.shape) > 8:
                change = _orthogonal(gradient.lerp(mean.lerp_(gradient, 0.05), 0.95))
                weight.mul_(1 - 0.05 * rate).sub_(change, alpha=rate * 0.2 * max(weight.shape) ** 0.5)
            else:
                size = (square.lerp_(gradient**2, 0.02) / (1 - 0.98 ** (step + 1))).sqrt()
                weight.addcdiv_(mean.lerp_(gradient, 0.1), size + 1e-8, value=-rate)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with all singular values near 1, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
