"""Window attention in plain torch, for any device."""

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from coseg.pointops.attention.pairs import MARGIN, Groups, Pairs, starts_of
from coseg.pointops.groups import list_places

_PRODUCTS_AT_ONCE = 2**27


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
    point, nth = list_places(groups.starts.diff()[groups.cell])
    return point, groups.members[groups.starts[groups.cell][point] + nth]


def attend(
    query: Tensor, key: Tensor, value: Tensor, query_slots: Tensor, key_slots: Tensor, pairs: Pairs
) -> tuple[Tensor, Tensor]:
    """The (heads, n, d) mixed values, and the (heads, n, slots) attention that fell on each slot.

    The first three are (heads, n, d); the next two are what each slot adds to a logit. A few points are
    taken at a time, and computed again in the backward pass, which bounds the memory.
    """
    query, key, value = query.float(), key.float(), value.float()
    per_point = len(pairs.keys) / query.shape[1] * query.shape[0] * query.shape[2]
    count, parts = int(_PRODUCTS_AT_ONCE / per_point) + 1, []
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
