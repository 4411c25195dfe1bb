"""The kernels behind `batched` in plain torch, for CUDA. Indices count within one cloud."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

_PAIRS_AT_ONCE = 2**24


def farthest(clouds: Sequence[Tensor], counts: Sequence[int]) -> list[Tensor]:
    """All clouds step together, and no step waits for the device."""
    counts = [min(count, len(points)) for points, count in zip(clouds, counts, strict=True)]
    padded = pad_sequence(list(clouds), batch_first=True)
    gap = pad_sequence([torch.full_like(p[:, 0], 1e30) for p in clouds], batch_first=True, padding_value=-2)
    chosen = [gap.new_zeros(len(clouds), 1, dtype=torch.long)]
    for _ in range(1, max(counts)):
        last = padded.gather(1, chosen[-1][..., None].expand(-1, -1, 3))
        gap = gap.minimum((padded - last).square().sum(dim=2)).scatter_(1, chosen[-1], -1)
        chosen.append(gap.argmax(dim=1, keepdim=True))
    return [rows[:count] for rows, count in zip(torch.cat(chosen, dim=1), counts, strict=True)]


def nearest(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    found = [part.topk(min(k, len(points)), largest=False) for part in _squared_distances(points, queries)]
    ranks = torch.arange(k, device=points.device).clamp(max=len(points) - 1)
    squared, index = (torch.cat(parts)[:, ranks] for parts in zip(*found, strict=True))
    return squared.sqrt(), index


def ball(points: Tensor, queries: Tensor, radius: float, k: int) -> Tensor:
    """(q, k) lowest indices within the radius, then -1."""
    ranks = torch.arange(1, k + 1, device=points.device)
    index = torch.cat(
        [
            torch.searchsorted((part <= radius * radius).cumsum(dim=1), ranks.repeat(len(part), 1))
            for part in _squared_distances(points, queries)
        ]
    )
    return index.masked_fill(index == len(points), -1)


def _squared_distances(points: Tensor, queries: Tensor) -> Iterator[Tensor]:
    """A few queries at a time. By differences: a matrix product would lose the small distances."""
    for some in queries.split(max(_PAIRS_AT_ONCE // len(points), 1)):
        x, y, z = ((some[:, axis, None] - points[:, axis]).square_() for axis in range(3))
        yield x.add_(y).add_(z)
