"""The Stratified Transformer's attention (Lai et al. 2022): dense keys nearby, sparse keys farther off.

A pair's position encoding is a sum of three table rows, one for each axis. So its product with a query
or a key is looked up among that point's products with all rows, and its share of the output follows from
how much attention fell on each row. No vector is ever stored for a pair.
"""

import torch
from torch import Tensor

from coseg.pointops.attention import compiled, portable
from coseg.pointops.attention.pairs import Groups, Pairs
from coseg.pointops.batched import Clouds, cells

_TICKS = 100_000  # per unit of length: offsets count to five decimals, in whole numbers on every device


def window_pairs(clouds: Clouds, sparse: Tensor, window: float, bins: int, *, shifted: bool) -> Pairs:
    """Each point's keys: all in its cell, and the `sparse` rows in the rest of its twice as large cell.

    Offsets from -2 to 2 windows fall into `bins` bins. `shifted` moves both grids by half a cell.
    """
    small, large = (cells(clouds, size, shifted * size / 2) for size in (window, 2 * window))
    near, far = Groups.of(small, torch.arange(len(clouds), device=small.device)), Groups.of(large, sparse)
    ticks = (clouds.points.detach().double() * _TICKS).round().long()
    return (compiled if small.is_cpu else portable).pairs(near, far, ticks, round(2 * window * _TICKS), bins)


def window_attention(query: Tensor, key: Tensor, value: Tensor, tables: Tensor, pairs: Pairs) -> Tensor:
    """(n, heads, d) float32 from a query, key and value of that shape.

    `tables` is (3, bins, heads, d, 3): for the query, the key and the value, with the axis last.
    """
    with torch.autocast(query.device.type, enabled=False):
        query, key, value = (x.float().transpose(0, 1).contiguous() for x in (query, key, value))
        for_query, for_key, for_value = tables.permute(0, 2, 3, 4, 1).flatten(3)
        mixed, shares = (compiled if query.is_cpu else portable).attend(
            query, key, value, query @ for_query, key @ for_key, pairs
        )
        return torch.baddbmm(mixed, shares, for_value.mT).transpose(0, 1)
