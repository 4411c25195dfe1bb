"""The kernels behind `batched` in plain torch, for CUDA. Indices count within one cloud."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from coseg.pointops.pairs import MARGIN, Groups, Pairs, starts_of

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


def pairs(near: Groups, far: Groups, ticks: Tensor, reach: int, bins: int) -> Pairs:
    """(n, 3) `ticks` are whole-number coordinates, and no offset is beyond `reach` of them."""
    (query, key), (far_query, far_key) = _with_members(near), _with_members(far)
    outside = near.cell[far_query] != near.cell[far_key]
    query, order = torch.cat([query, far_query[outside]]).sort(stable=True)
    key = torch.cat([key, far_key[outside]])[order]
    slots = ((ticks[query] - ticks[key] + reach - MARGIN) * bins // (2 * reach)).clamp(0, bins - 1)
    slots += bins * torch.arange(3, device=slots.device)
    return Pairs(starts_of(torch.bincount(query)), key.int(), slots.byte())


def _with_members(groups: Groups) -> tuple[Tensor, Tensor]:
    """Every point beside every member of its cell."""
    counts = groups.starts.diff()[groups.cell]
    point = torch.repeat_interleave(counts)
    shift = groups.starts[groups.cell] - starts_of(counts)[:-1]
    return point, groups.members[torch.arange(len(point), device=point.device) + shift[point]]


def attend(
    query: Tensor, key: Tensor, value: Tensor, query_slots: Tensor, key_slots: Tensor, pairs: Pairs
) -> tuple[Tensor, Tensor]:
    """The (heads, n, d) mixed values, and the (heads, n, slots) attention that fell on each slot.

    The first three are (heads, n, d); the next two are what each slot adds to a logit. A few points are
    taken at a time, and computed again in the backward pass, which bounds the memory.
    """
    per_point = len(pairs.keys) / query.shape[1] * query.shape[0] * query.shape[2]
    count, parts = int(8 * _PAIRS_AT_ONCE / per_point) + 1, []
    for first in range(0, query.shape[1], count):
        rows, starts = slice(first, first + count), pairs.starts[first : first + count + 1]
        own = slice(int(starts[0]), int(starts[-1]))
        inputs = query[:, rows], key, value, query_slots[:, rows], key_slots
        some = Pairs(starts, pairs.keys[own], pairs.slots[own])
        parts.append(checkpoint(_attend, *inputs, some, use_reentrant=False, preserve_rng_state=False))
    mixed, shares = (torch.cat(column, dim=1) for column in zip(*parts, strict=True))
    return mixed, shares


def _attend(
    query: Tensor, key: Tensor, value: Tensor, query_slots: Tensor, key_slots: Tensor, pairs: Pairs
) -> tuple[Tensor, Tensor]:
    i, j = torch.repeat_interleave(pairs.starts.diff()), pairs.keys.long()
    of_query, of_key = (rows[:, None] * key_slots.shape[2] + pairs.slots for rows in (i, j))
    logits = (query.index_select(1, i) * key.index_select(1, j)).sum(dim=2)
    for table, places in ((query_slots, of_query), (key_slots, of_key)):
        logits = logits + table.flatten(1).index_select(1, places.flatten()).unflatten(1, (-1, 3)).sum(dim=2)
    zeros = query.new_zeros(query.shape[:2])
    highest = zeros.scatter_reduce(1, i.expand_as(logits), logits.detach(), "amax", include_self=False)
    weights = (logits - highest[:, i]).exp()
    weights = weights / zeros.index_add(1, i, weights).index_select(1, i)
    mixed = query.new_zeros(query.shape).index_add(1, i, weights[..., None] * value.index_select(1, j))
    shares = query.new_zeros(query_slots.shape).flatten(1)
    shares = shares.index_add(1, of_query.flatten(), weights.repeat_interleave(3, dim=1))
    return mixed, shares.view(query_slots.shape)
