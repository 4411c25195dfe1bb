"""Choosing the device that the model runs on, and living within its memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from coseg.errors import CosegError

Result = TypeVar("Result")

CPU = torch.device("cpu")


def choose_device(name: str | torch.device | None) -> torch.device:
    """The named device, or by default CUDA where there is one."""
    try:
        name = name or ("cuda" if torch.cuda.is_available() else "cpu")
        return torch.empty(0, dtype=torch.float64, device=name).device
    except (RuntimeError, AssertionError, TypeError) as error:  # no such device, no CUDA build, no float64
        raise CosegError(
            f"The device {name} is not available or not supported. Use cpu, or leave the choice to fspcs."
        ) from error


def in_batches(items: Any, work: Callable[[Any], Result], size: int) -> Iterator[Result]:
    """`work` on each slice of `size` items. Each time that memory runs out, the size is halved."""
    done = 0
    while done < len(items):
        batch = items[done : done + size]
        try:
            result = work(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
            size = len(batch) // 2
        else:
            done += len(batch)
            yield result


@contextmanager
def memory_advice(remedy: str = "Close other programs on it, or use --device cpu") -> Iterator[None]:
    """One line in place of torch's error, round work that can shrink no further."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise CosegError(f"The GPU's memory is full. {remedy}.") from error


def keep_freed_memory() -> None:
    """Spare every stroke the page faults that would be a fifth of its time.

    glibc returns freed memory to the system until it has seen one large block freed; then it keeps 64 MB.
    """
    torch.empty(2**25 - 2**16, dtype=torch.uint8)
