"""The bank of geometric prototypes: class-free features of the corners, edges and sticks of objects."""

from typing import Literal

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

Assignment = Literal["hard", "soft", "frozen"]
_SEEDS_PER_CLASS = 10  # in each scene, so that large and common objects do not take over the bank


class PrototypeBank(nn.Module):
    """(size, width) running means of foreground features. No gradient reaches them.

    A feature goes to one prototype ("hard"), or to all by the softmax of its dot products ("soft").
    A "frozen" bank keeps its random start.
    """

    prototypes: Tensor

    def __init__(self, size: int, width: int, *, assignment: Assignment, momentum: float) -> None:
        super().__init__()
        self.assignment, self.momentum = assignment, momentum
        self.register_buffer("prototypes", torch.rand(size, width))

    @torch.no_grad()
    def update(self, features: Tensor, classes: Tensor) -> None:
        """Learn from (B, S, width) seed features, whose (B, S) classes are -1 on the background."""
        if self.assignment == "frozen":
            return
        total = torch.zeros_like(self.prototypes)
        with torch.autocast(features.device.type, enabled=False):
            for seeds, labels in zip(features, classes, strict=True):
                seeds, labels = seeds[labels >= 0].float(), labels[labels >= 0]
                capacity = len(seeds) // len(total) + 1
                earlier = (labels[:, None] == labels).tril(-1).sum(dim=1)
                seeds = seeds[earlier < _SEEDS_PER_CLASS]
                total += self._shares(seeds @ self.prototypes.T, capacity).T @ seeds
        # Where nothing arrived the total is zero, and rescaling undoes the decay. The result is a
        # new tensor because the backward pass still needs the one that attention read.
        self.prototypes = normalize(self.prototypes.lerp(normalize(total), 1 - self.momentum))

    def nearest(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(...) cosine similarity and index of the prototype most like each of (..., width) features."""
        return (normalize(features, dim=-1) @ normalize(self.prototypes).T).max(dim=-1)

    def _shares(self, similarity: Tensor, capacity: int) -> Tensor:
        if self.assignment == "soft":
            return similarity.softmax(dim=1)
        return torch.from_numpy(_assign(similarity.cpu().numpy(), capacity)).to(similarity)


@numba.njit(cache=True, nogil=True)
def _assign(similarity: np.ndarray, capacity: int) -> np.ndarray:
    """(n, size) one-hot rows: each seed in turn takes the most similar prototype that has room."""
    shares, taken = np.zeros_like(similarity), np.zeros(similarity.shape[1], np.int64)
    for seed in range(len(similarity)):
        best = np.where(taken < capacity, similarity[seed], -np.inf).argmax()
        shares[seed, best] = 1
        taken[best] += 1
    return shares
