"""Exact nearest neighbours in plain torch, by a beam search through a tree of boxes.

All queries descend together, each keeping the same number of nearest boxes, so that every shape is known
without asking the device. An answer is proven when no box that was dropped is nearer than its last
neighbour. The few other queries start again with a wider beam.
"""

from functools import reduce

import torch
from torch import Tensor

_LEAF = 32  # points at most, and over half as many
_HALVINGS = 3  # from one level of boxes to the next


class BoxTree:
    """(n, d) points, halved again and again along their longest side.

    Attributes:
        leaves: (d, leaves, size) coordinates. The places that only fill up a leaf are at infinity.
        rows: (leaves, size) the row of each.
        levels: From the root down, (2, d, parents, children) low and high corners.
    """

    def __init__(self, points: Tensor) -> None:
        count, dimensions = points.shape
        depth = ((count - 1) // _LEAF).bit_length()
        rows = torch.arange(count + -count % 2**depth, device=points.device)
        axes = points.T[:, rows % count].contiguous()
        for level in range(depth):
            rows = rows.view(2**level, -1)
            placed = axes[:, rows]
            low, high = placed.aminmax(dim=2, keepdim=True)
            longest = (high - low).argmax(dim=0, keepdim=True).expand(-1, *rows.shape)
            rows = rows.gather(1, placed.gather(0, longest)[0].argsort(dim=1))
        rows = rows.view(2**depth, -1)
        placed = axes[:, rows]
        self.leaves, self.rows = placed.masked_fill(rows >= count, torch.inf), rows % count
        self.levels: list[Tensor] = []
        low, high = placed.aminmax(dim=2)
        while low.shape[1] > 1:
            boxes = torch.stack([low, high]).view(2, dimensions, -1, min(2**_HALVINGS, low.shape[1]))
            self.levels.insert(0, boxes)
            low, high = boxes[0].amin(dim=2), boxes[1].amax(dim=2)

    def nearest(self, queries: Tensor, k: int, at_once: int) -> tuple[Tensor, Tensor]:
        """(q, k) squared distances and rows, for k up to n, from about `at_once` distances at a time."""
        size = self.rows.shape[1]
        squared = self.leaves.new_empty(len(queries), k)
        rows = self.rows.new_empty(len(queries), k)
        unproven, beam = torch.arange(len(queries), device=queries.device), 4 + 3 * k // size
        while len(unproven):
            doubts = []
            for some in unproven.split(max(at_once // (beam * size), 1)):
                asked = queries[some].T.to(self.leaves.dtype).contiguous()
                squared[some], rows[some], doubt = self._search(asked[:, :, None, None], k, beam)
                doubts.append(doubt)
            unproven, beam = unproven[torch.cat(doubts)], 4 * beam  # the only wait for the device
        return squared, rows

    def _search(self, asked: Tensor, k: int, beam: int) -> tuple[Tensor, Tensor, Tensor]:
        """For (d, q, 1, 1) queries: squared distances, rows, and (q,) whether a nearer point may exist."""
        nodes = self.rows.new_zeros(asked.shape[1], 1)
        dropped = asked.new_full((asked.shape[1],), torch.inf)
        for boxes in self.levels:
            parents, children = nodes, boxes.shape[3]
            nodes = (children * parents[..., None] + torch.arange(children, device=nodes.device)).flatten(1)
            if nodes.shape[1] > beam:
                low, high = boxes[:, :, parents]
                gaps = squared_lengths(asked.clamp(low, high).sub_(asked)).flatten(1)
                gaps, kept = gaps.topk(beam + 1, largest=False)
                nodes, dropped = nodes.gather(1, kept[:, :-1]), dropped.minimum(gaps[:, -1])
        squared, kept = squared_lengths(self.leaves[:, nodes].sub_(asked)).flatten(1).topk(k, largest=False)
        size = self.rows.shape[1]
        return squared, self.rows[nodes.gather(1, kept // size), kept % size], squared[:, -1] > dropped


def squared_lengths(offsets: Tensor) -> Tensor:
    """Of (d, ...) offsets, which it overwrites. Added in one order, so that equal offsets always tie."""
    return reduce(Tensor.add_, offsets.square_().unbind())
