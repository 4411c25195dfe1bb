"""The Stratified Transformer's attention (Lai et al. 2022): dense keys nearby, sparse keys farther off.

A pair's position encoding is a sum of three table rows, one for each axis. So its product with a query
or a key is looked up among that point's products with all rows, and its share of the output follows from
how much attention fell on each row. No vector is ever stored for a pair.
"""

from collections.abc import Callable
from functools import cache
from subprocess import CalledProcessError

import torch
from torch import Tensor

from coseg.pointops.attention import compiled, portable
from coseg.pointops.attention.pairs import Groups, Pairs
from coseg.pointops.batched import Clouds, cells

__all__ = ["Pairs", "window_attention", "window_pairs"]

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
    """(n, heads, d) float32 from a query, key and value of that shape, in single or half precision.

    `tables` is (3, bins, heads, d, 3): for the query, the key and the value, with the axis last.
    """
    with torch.autocast(query.device.type, enabled=False):
        query, key, value = (x.transpose(0, 1).contiguous() for x in (query, key, value))
        for_query, for_key, for_value = tables.float().permute(0, 2, 3, 4, 1).flatten(3)
        query_slots, key_slots = query.float() @ for_query, key.float() @ for_key
        mixed, shares = _kernel(query.device)(query, key, value, query_slots, key_slots, pairs)
        return torch.baddbmm(mixed, shares, for_value.mT).transpose(0, 1)


@cache
def _kernel(device: torch.device) -> Callable[..., tuple[Tensor, Tensor]]:
    if device.type == "cpu":
        return compiled.attend
    if device.type == "cuda" and _triton_starts() and torch.cuda.get_device_capability(device) >= (8, 0):
        from coseg.pointops.attention import fused

        return fused.attend
    return portable.attend


def _triton_starts() -> bool:
    """torch brings Triton on Linux only, and Triton needs a C compiler and Python's headers."""
    try:
        from triton.runtime import driver

        return driver.active.get_current_target().backend == "cuda"
    except (ImportError, RuntimeError, CalledProcessError, AssertionError):  # the last: it found no libcuda
        return False
