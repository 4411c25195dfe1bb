"""Building blocks that work on the last axis of a tensor of any shape."""

from itertools import pairwise

from torch import Tensor, nn

HEADS = 4
_DROPOUT = 0.1


class MLP(nn.Sequential):
    """Linear, batch norm and ReLU from each width to the next."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        for before, after in pairwise(widths):
            self.append(nn.Linear(before, after, bias=False))
            self.append(nn.BatchNorm1d(after))
            self.append(nn.ReLU(inplace=True))

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, -2)).unflatten(0, features.shape[:-1])


class PrototypeAttention(nn.Module):
    """Features attend to prototypes, and are normalised: the step that PVM and PHM add to VoteNet."""

    def __init__(self, width: int, *, attention_dropout: float = 0.0) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, HEADS, attention_dropout, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, features: Tensor, prototypes: Tensor, absent: Tensor | None = None) -> Tensor:
        """Refine (B, n, width) features by (B, m, width) prototypes, but for the (B, m) `absent` ones."""
        read, _ = self.attention(features, prototypes, prototypes, absent, need_weights=False)
        return self.norm((features + self.dropout(read)).flatten(0, 1)).view_as(features)
