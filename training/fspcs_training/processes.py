"""The processes that train together: one, or those that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed

from coseg.devices import choose_device


@dataclass(frozen=True)
class Team:
    """This process's device and its place among the others."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the process that validates, writes and prints."""
        return self.rank == 0

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()


@contextmanager
def join_team(device_name: str | None) -> Iterator[Team]:
    device = choose_device(device_name)
    if not distributed.is_torchelastic_launched():
        yield Team(device)
        return
    backend, bound = "gloo", None
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
        backend, bound = "nccl", device
    # The others wait while the leader validates, which may take longer than the usual ten minutes.
    distributed.init_process_group(backend, timeout=timedelta(hours=2), device_id=bound)
    yield Team(device, distributed.get_rank(), distributed.get_world_size())
    # Not after an error: NCCL would wait for the others, which wait for this one. torchrun stops them.
    distributed.destroy_process_group()
