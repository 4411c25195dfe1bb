"""The training loop of every task: mixed precision, several processes, validation and exact resume."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter

from coseg import CosegError, FileError
from coseg.checkpoint import Checkpoint, open_checkpoint
from fspcs_training.prepared import require_empty
from fspcs_training.processes import Team
from fspcs_training.progress import counted
from fspcs_training.settings import Settings

BEST, LAST, _STATE = "best.safetensors", "last.safetensors", "state.safetensors"
Batches = Callable[[np.random.Generator, int, int], Any]


class Schedule(Settings, frozen=True):
    """How AdamW runs. docs/paper.md describes each setting."""

    epochs: PositiveInt
    learning_rate: PositiveFloat
    batches_per_step: PositiveInt = 1  # of all processes together, however many they are
    weight_decay: NonNegativeFloat = 0.01
    warmup_steps: NonNegativeInt = 0
    decay_after: tuple[float, ...] = (0.6, 0.8)
    clip: PositiveFloat | None = None
    precision: Literal["float32", "bfloat16", "float16"] = "bfloat16"
    sync_batch_norm: bool = False
    validate_every: PositiveInt = 1
    seed: NonNegativeInt = 123
    workers: NonNegativeInt = Field(0, exclude=True)  # may change when a run is resumed

    def rate(self, step: int, steps_per_epoch: int) -> float:
        decays = sum(step // steps_per_epoch >= round(share * self.epochs) > 0 for share in self.decay_after)
        return self.learning_rate * min(1, (step + 1) / (self.warmup_steps + 1)) * 0.1**decays


@dataclass(frozen=True)
class Job:
    """What to train.

    Attributes:
        model: Called with a batch on the CPU and the epoch, from 0; returns named losses, which are summed.
            Parameters that need no gradient stay as they are.
        batch: From a generator, the epoch and the batch's number in it. It depends on nothing else, and
            can be pickled.
        batches: How many make an epoch.
        save: Writes the model's present weights as a checkpoint.
        settings: All but the schedule that decides the result, as JSON values. A run resumes only with these.
        validate: Named figures for the model; the highest first figure picks the best checkpoint.
        rate_factor: By a parameter's name, what its learning rate is multiplied by.
    """

    model: nn.Module
    batch: Batches
    batches: int
    save: Callable[[Path], None]
    settings: Mapping[str, Any]
    validate: Callable[[], Mapping[str, float]] | None = None
    rate_factor: Callable[[str], float] = lambda name: 1.0


def fit(job: Job, schedule: Schedule, folder: Path, team: Team) -> Iterator[str]:
    """Train, going on from the last whole epoch in `folder`. The leader yields a line for each epoch.

    The folder gets `last.safetensors`, and `best.safetensors` if the job validates. The model ends with
    its last weights. A finished run only loads them.
    """
    if schedule.batches_per_step % team.size:
        raise CosegError(
            f"schedule.batches_per_step: {schedule.batches_per_step} cannot be shared among {team.size} "
            f"processes. Set a multiple of {team.size}."
        )
    run = _Run(job, schedule, team)
    if (folder / _STATE).exists():
        run.load(folder / _STATE)
        if team.leads:
            yield f"{folder}: {run.epoch} of {schedule.epochs} epochs are already done."
    else:
        require_empty(folder)
    team.wait()
    if team.leads:
        run.save(folder / _STATE)  # so that a run stopped in its first epoch owns its folder
    step = run.epoch * run.steps
    with SummaryWriter(folder / "tensorboard", purge_step=step + 1) if team.leads else nullcontext() as board:
        while run.epoch < schedule.epochs:
            figures = {f"loss/{name}": value for name, value in run.train_epoch().items()}
            if board:
                figures |= {f"validation/{name}": value for name, value in run.validate(folder).items()}
                job.save(folder / LAST)
                for name, value in (figures | {"rate": run.rate}).items():
                    board.add_scalar(name, value, run.epoch * run.steps)
                board.flush()
                run.save(folder / _STATE)
                told = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
                yield f"Epoch {run.epoch} of {schedule.epochs}: {told}"
            team.wait()
    job.model.eval()


@dataclass(frozen=True)
class _Epoch(Dataset):
    """Each batch is drawn from its own seed, so no generator's state has to be stored."""

    batch: Batches
    seed: int
    epoch: int

    def __getitem__(self, index: int) -> tuple[int, Any]:
        """The seed for torch, and the batch."""
        rng = np.random.default_rng([self.seed, self.epoch, index])
        seed = int(rng.integers(2**62))
        try:
            return seed, self.batch(rng, self.epoch, index)
        except CosegError as error:  # raised in a worker, it would arrive with a traceback in its message
            return seed, error


def _unchanged(batch: Any) -> Any:
    return batch


class _Run:
    """One process's model and optimiser, and how far they have come."""

    def __init__(self, job: Job, schedule: Schedule, team: Team) -> None:
        self.job, self.schedule, self.team = job, schedule, team
        self.steps = max(job.batches // schedule.batches_per_step, 1)
        self.epoch, self.best, self.rate = 0, -math.inf, 0.0
        self.settings = json.loads(json.dumps({**job.settings, "schedule": schedule.model_dump()}))
        self.model = job.model.to(team.device)
        if team.size > 1:
            if schedule.sync_batch_norm and team.device.type == "cuda":  # torch has none for the CPU
                nn.SyncBatchNorm.convert_sync_batchnorm(job.model)
            self.model = DistributedDataParallel(job.model, find_unused_parameters=True)
        groups: dict[float, list[nn.Parameter]] = {}
        for name, parameter in job.model.named_parameters():
            if parameter.requires_grad:
                groups.setdefault(job.rate_factor(name), []).append(parameter)
        self.optimizer = torch.optim.AdamW(
            [{"params": parameters, "factor": factor} for factor, parameters in groups.items()],
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        self.scaler = torch.GradScaler(team.device.type, enabled=schedule.precision == "float16")

    def train_epoch(self) -> dict[str, float]:
        """This process's mean losses."""
        schedule, team = self.schedule, self.team
        own = range(team.rank, self.steps * schedule.batches_per_step, team.size)
        epoch = _Epoch(self.job.batch, schedule.seed, self.epoch)
        loader = DataLoader(epoch, None, sampler=own, num_workers=schedule.workers, collate_fn=_unchanged)
        share, totals = schedule.batches_per_step // team.size, Counter[str]()
        dtype = getattr(torch, schedule.precision)
        self.model.train()
        title = f"Epoch {self.epoch + 1} of {schedule.epochs}"
        for number, (seed, batch) in enumerate(counted(loader, title, len(own)) if team.leads else loader):
            if isinstance(batch, CosegError):
                raise batch
            torch.manual_seed(seed)
            with torch.autocast(team.device.type, dtype, enabled=dtype != torch.float32):
                losses = self.model(batch, self.epoch)
            self.scaler.scale(torch.stack([*losses.values()]).sum() / share).backward()
            totals.update({name: loss.item() / len(own) for name, loss in losses.items()})
            if not math.isfinite(totals.total()):
                raise CosegError(
                    f"The loss is no longer finite in epoch {self.epoch + 1}. Start a new run with a lower "
                    "schedule.learning_rate, or with schedule.precision=float32."
                )
            if (number + 1) % share == 0:
                self._step(self.epoch * self.steps + number // share)
        self.epoch += 1
        return dict(totals)

    def _step(self, step: int) -> None:
        self.rate = self.schedule.rate(step, self.steps)
        for group in self.optimizer.param_groups:
            group["lr"] = self.rate * group["factor"]
        if self.schedule.clip:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.model.parameters(), self.schedule.clip)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def validate(self, folder: Path) -> Mapping[str, float]:
        """The job's figures if they are due, keeping the weights if they are the best so far."""
        is_due = self.epoch % self.schedule.validate_every == 0 or self.epoch == self.schedule.epochs
        if not (self.job.validate and is_due):
            return {}
        self.job.model.eval()
        figures = self.job.validate()
        if (score := float(next(iter(figures.values())))) >= self.best:
            self.best = score
            self.job.save(folder / BEST)
        return figures

    def save(self, path: Path) -> None:
        tensors = {f"model/{name}": value for name, value in self.job.model.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in moments.items()}
        about = {"run": self.settings, "epoch": self.epoch, "best": self.best}
        Checkpoint("training", about | {"scaler": self.scaler.state_dict()}, tensors).save(path)

    def load(self, path: Path) -> None:
        with open_checkpoint(path, "training") as state:
            if name := _difference(state.settings["run"], self.settings):
                raise FileError(
                    f"{path.parent}: holds a run in which {name} is different. Set it back, or change --out."
                )
            parts: dict[str, dict] = {}
            for key, value in state.tensors.items():
                part, name = key.split("/")
                parts.setdefault(part, {})[name] = value
            self.job.model.load_state_dict(parts.pop("model"))
            moments = {int(index): values for index, values in parts.items()}
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
            self.scaler.load_state_dict(state.settings["scaler"])
            self.epoch, self.best = state.settings["epoch"], state.settings["best"]


def _difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """The dotted name of a setting that is not the same in both; empty if there is none."""
    for name in {**old, **new}:
        if (before := old.get(name)) != (now := new.get(name)):
            nested = isinstance(before, dict) and isinstance(now, dict)
            return f"{name}.{_difference(old[name], new[name])}" if nested else name
    return ""
