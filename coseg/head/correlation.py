"""CMC: how each superpoint correlates with each class's prototypes.

The paper projects the raw correlations, which ties its weights to the number and order of prototypes.
Here they are first reduced to statistics that depend on neither. The network never sees a feature,
only these, which is why it carries over from generated rooms to real ones.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from coseg.encoders import Superpoints
from coseg.head.prototypes import Prototypes

CUES = 42
_RIDGE = 0.15


def cosine(features: Tensor, prototypes: Tensor) -> Tensor:
    """(n, P) cosine similarity of (n, D) features and (P, D) prototypes; 0 for a zero prototype."""
    return functional.normalize(features, dim=-1) @ functional.normalize(prototypes, dim=-1).T


class Correlator:
    """Prototypes made ready to be compared with any scene."""

    def __init__(self, prototypes: Prototypes, device: torch.device) -> None:
        self.device = device
        self.features, self._shapes, self._colors = self._tensors(prototypes)
        weights, slots = torch.from_numpy(prototypes.weights), torch.from_numpy(prototypes.slots)
        own = functional.one_hot(slots, weights.shape[1] + 1).float()
        weights = torch.cat([weights.mean(dim=1, keepdim=True), weights], dim=1)
        painted = torch.from_numpy(prototypes.painted)[:, None]
        # (P, slots) each: what speaks for a slot, what against it, and the painted part of both.
        self.evidence = (
            torch.stack([own, 1 - own, own * painted, (1 - own) * painted], 2)
            .mul(weights[..., None])
            .to(device)
        )

        targets = own[:, 1:].to(device)
        kernels = self._kernels(self.features, self._shapes, self._colors)
        self._fits = [_fit(kernel, targets, prototypes.weights) for kernel in kernels]

    def __call__(self, scene: Superpoints) -> Tensor:
        """(S, 1 + C, CUES) statistics, background first."""
        evidence = self.evidence.flatten(1)
        totals = evidence.sum(dim=0)
        scores, likeness = [], []
        for kernel, fit in zip(self._kernels(*self._tensors(scene)), self._fits, strict=True):
            score, mean = (kernel @ torch.cat([fit, evidence], dim=1)).split(
                [fit.shape[1], len(totals)], dim=1
            )
            # The eighth power leaves only the closest prototypes: a maximum that a matrix product can take.
            closest = kernel.clamp_(min=1e-4).square_().square_().square_() @ evidence
            scores.append(torch.cat([1 - score.amax(dim=1, keepdim=True), score], dim=1))
            likeness += [
                mean[:, 0::4] / totals[0::4].clamp(min=1e-6),
                mean[:, 1::4] / totals[1::4].clamp(min=1e-6),
            ]
            likeness += (closest + 1e-32).log_().div_(8).exp_().unflatten(1, (-1, 4)).unbind(dim=2)

        score = torch.stack(scores, dim=2)
        peak = score[..., :3].topk(min(10, len(score)), dim=0).values.mean(dim=0)  # is the class here at all?
        amount = self.evidence.sum(dim=0).log1p() / 3
        whole_scene = torch.cat([peak, amount], dim=1).expand(len(score), -1, -1)
        return torch.cat([2 * score, 2 * torch.stack(likeness, dim=2) - 1, whole_scene], dim=2)

    def _tensors(self, source: Superpoints | Prototypes) -> list[Tensor]:
        return [torch.from_numpy(x).to(self.device) for x in (source.features, source.shapes, source.colors)]

    def _kernels(self, features: Tensor, shapes: Tensor, colors: Tensor) -> Iterator[Tensor]:
        """Five (n, P) similarities: by all cues, broad and narrow; by look; by shape; by colour."""
        look = 1 - cosine(features, self.features)
        shape = _squared_distance(shapes, self._shapes)
        color = _squared_distance(colors, self._colors).mul_(
            colors.any(dim=1)[:, None] & self._colors.any(dim=1)
        )
        yield look.add(shape, alpha=0.2).mul_(-0.7).exp_()
        yield look.add(shape, alpha=0.3).add_(color, alpha=1.5).mul_(-2).clamp_(min=-20).exp_()
        yield look.mul_(-1).exp_()
        yield shape.mul_(-0.8).clamp_(min=-20).exp_()
        yield color.mul_(-8).clamp_(min=-20).exp_()


def _squared_distance(a: Tensor, b: Tensor) -> Tensor:
    return torch.addmm(b.square().sum(dim=1), a, b.T, alpha=-2).add_(a.square().sum(dim=1, keepdim=True))


def _fit(kernel: Tensor, targets: Tensor, weights: np.ndarray) -> Tensor:
    """(P, C) coefficients of a weighted kernel ridge regression. Classes with equal weights share a solve."""
    coefficients = torch.zeros_like(targets)
    sharing: dict[bytes, list[int]] = {}
    for column, weight in enumerate(weights.T):
        sharing.setdefault(weight.tobytes(), []).append(column)
    for columns in sharing.values():
        noise = torch.from_numpy(_RIDGE / weights[:, columns[0]].clip(1e-6)).to(kernel.device)
        factor = torch.linalg.cholesky(kernel + noise.diag())
        coefficients[:, columns] = torch.cholesky_solve(targets[:, columns], factor)
    return coefficients
