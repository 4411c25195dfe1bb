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

from coseg.encoders.encoded import Tensors
from coseg.head.linear import linear
from coseg.head.prototypes import Prototypes

CUES = 52
_RIDGE = 0.15


def cosine(features: Tensor, prototypes: Tensor) -> Tensor:
    """(n, P) cosine similarity of (n, D) features and (P, D) prototypes; 0 for a zero prototype."""
    lengths = features.norm(dim=-1, keepdim=True).clamp(min=1e-12)
    return linear(features, functional.normalize(prototypes, dim=-1)) / lengths


class Correlator:
    """Prototypes made ready to be compared with any scene."""

    def __init__(self, prototypes: Prototypes, device: torch.device) -> None:
        self._own = Tensors(vars(prototypes), device)
        self.features = self._own.features
        weights, slots = torch.from_numpy(prototypes.weights).T, torch.from_numpy(prototypes.slots)
        own = functional.one_hot(slots, len(weights) + 1).T.float()
        weights = torch.cat([weights.mean(dim=0, keepdim=True), weights])
        sides = torch.stack([own, 1 - own]) * weights
        self.membership = sides[0, 1:].T.to(device)  # (P, C)
        # (4, slots, P): what speaks for a slot, what against it, and the painted part of each.
        self._evidence = torch.cat([sides, sides * torch.from_numpy(prototypes.painted)]).to(device)

        targets, means = (
            own[1:].T.to(device),
            functional.normalize(self._evidence[:2], p=1, dim=2).flatten(0, 1),
        )
        self._sureness = means[: len(own)] @ self._own.kinds.amax(dim=1)  # is a slot of a familiar kind?
        kernels = self._kernels(self._own)
        self._readouts = [
            torch.cat([_fit(kernel, targets, prototypes.weights).T, means]) for kernel in kernels
        ]

    def __call__(self, query: Tensors) -> Tensor:
        """(S, 1 + C, CUES) statistics, background first."""
        slots, count = self._evidence.shape[1], len(query.features)
        scores, likeness = [], []
        for kernel, readout in zip(self._kernels(query), self._readouts, strict=True):
            score, means = (readout @ kernel).split([slots - 1, 2 * slots])
            # The eighth power leaves only the closest prototypes: a maximum that a matrix product can take.
            closest = self._evidence.flatten(0, 1) @ kernel.clamp_(min=1e-4).square_().square_().square_()
            scores.append(torch.cat([1 - score.amax(dim=0, keepdim=True), score]))
            likeness += [means, closest.sqrt_().sqrt_().sqrt_()]

        score = torch.stack(scores)
        peak = score[[0, 1, 2, 5]].topk(min(10, count)).values.mean(dim=2)  # is the class here at all?
        whole_scene = torch.cat([peak, self._evidence.sum(dim=2).log1p() / 3, self._sureness[None]])
        cues = [
            2 * score,
            2 * torch.cat(likeness).unflatten(0, (-1, slots)) - 1,
            whole_scene[..., None].expand(-1, -1, count),
            query.kinds.amax(dim=1).expand(1, slots, -1),
        ]
        return torch.cat(cues).permute(2, 1, 0)

    def _kernels(self, other: Tensors) -> Iterator[Tensor]:
        """Six (P, n) similarities: by all traits, broad and narrow; by look; shape; colour; and kind."""
        own = self._own
        look = _less_one(own.features, other.features)
        whole = _less_one(own.object_features, other.object_features)
        kind = _less_one(own.kinds, other.kinds)
        shape = _squared_distance(own.shapes, other.shapes)
        colored = own.colors[:, 0].all() & other.colors[:, 0].all()  # compared only if every scene has colour
        color = _squared_distance(own.colors * colored, other.colors * colored)
        yield whole.sub(shape, alpha=0.2).add_(kind, alpha=0.6).exp2_()
        look.sub_(shape, alpha=0.3).sub_(color, alpha=1.5).add_(kind, alpha=0.2)
        yield look.mul_(3).clamp_(min=-30).exp2_()
        yield whole.mul_(1.5).exp2_()
        yield shape.mul_(-1.2).clamp_(min=-30).exp2_()
        yield color.mul_(-12).clamp_(min=-30).exp2_()
        yield kind.mul_(2).exp2_()


def _less_one(prototypes: Tensor, features: Tensor) -> Tensor:
    """(P, n) dot products less 1. P changes with every stroke, and padding it keeps the shapes few."""
    if features is prototypes:
        return (prototypes @ prototypes.T).sub_(1)
    padded = functional.pad(prototypes, (0, 0, 0, -len(prototypes) % 32))
    return linear(padded, features)[: len(prototypes)].sub_(1)


def _squared_distance(a: Tensor, b: Tensor) -> Tensor:
    """(m, n) from (m, d) and (n, d), as one product."""
    a = torch.column_stack([-2 * a, a.square().sum(dim=1), torch.ones_like(a[:, 0])])
    return a @ torch.column_stack([b, torch.ones_like(b[:, 0]), b.square().sum(dim=1)]).T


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
