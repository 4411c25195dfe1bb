"""Lists of different lengths laid end to end: the points of each cell, and the keys of each point."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

MARGIN = 10  # ticks taken off every offset, so that the largest one stays in the last bin


class Groups(NamedTuple):
    """Point i lies in `cell[i]`, and cell c holds the rows `members[starts[c] : starts[c + 1]]`."""

    cell: Tensor
    members: Tensor
    starts: Tensor

    @classmethod
    def of(cls, cell: Tensor, rows: Tensor) -> "Groups":
        """From every point's (n,) cell, with only these rows as members."""
        counts = torch.bincount(cell[rows], minlength=len(cell))
        return cls(cell, rows[cell[rows].argsort(stable=True)], starts_of(counts))


class Pairs(NamedTuple):
    """Point i attends to `keys[starts[i] : starts[i + 1]]`.

    Attributes:
        starts: (n + 1,) int64.
        keys: (p,) int32 rows.
        slots: (p, 3) uint8: for each axis, its number times the number of bins, plus the offset's bin.
    """

    starts: Tensor
    keys: Tensor
    slots: Tensor


def starts_of(counts: Tensor) -> Tensor:
    """(n + 1,) bounds of n lists of these lengths."""
    return functional.pad(counts.cumsum(dim=0), (1, 0))
