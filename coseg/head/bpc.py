"""BPC: what looks like a class seen in training is more likely background, unless the user asks for it."""

import torch
from torch import Tensor, nn

from coseg.head.correlation import cosine


class BasePrototypes(nn.Module):
    """A running mean feature for each base class. No gradient reaches it."""

    rows: Tensor

    def __init__(self, classes: int, width: int, momentum: float = 0.995) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("rows", torch.zeros(classes, width))

    @torch.no_grad()
    def update(self, features: Tensor, labels: Tensor) -> None:
        """Take in (n, D) features with (n,) base classes. A row's first sighting is copied."""
        counts = torch.bincount(labels, minlength=len(self.rows))[:, None]
        means = torch.zeros_like(self.rows).index_add_(0, labels, features) / counts.clamp(min=1)
        keep = self.momentum * self.rows.any(dim=1, keepdim=True)
        self.rows.copy_(torch.where(counts > 0, keep * self.rows + (1 - keep) * means, self.rows))

    def resembling(self, prototypes: Tensor, membership: Tensor) -> Tensor:
        """(B,) bool: the rows that could be one of the user's classes, whose names we cannot know.

        Those are the rows nearest to a tenth of a class, and all nearly as like it as the most alike.
        `prototypes` is (P, D), and `membership` (P, C) weighs them into classes.
        """
        share = membership / membership.sum(dim=0).clamp(min=1e-9)
        similarity = cosine(self.rows, prototypes)
        votes = (similarity == similarity.amax(dim=0)).float() @ share
        likeness = similarity @ share
        return ((votes >= 0.1) | (likeness >= 0.7 * likeness.amax(dim=0))).any(dim=1)

    def guidance(self, features: Tensor, left_out: Tensor) -> Tensor:
        """(n,) highest similarity of (n, D) features to the rows not in the (B,) bool `left_out`."""
        return cosine(features, self.rows * ~left_out[:, None]).amax(dim=1)


class Calibration(nn.Module):
    """Merges the (n,) guidance into the (n, width) background correlations."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm([2, width])
        self.mix = nn.Parameter(torch.tensor([1.0, 0.0]))

    def forward(self, background: Tensor, guidance: Tensor) -> Tensor:
        both = self.norm(torch.stack([background, guidance[:, None].expand_as(background)], dim=1))
        return self.mix[0] * both[:, 0] + self.mix[1] * both[:, 1]
