"""What `fspcs train` and `fspcs evaluate` do with detection data."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import nn

from coseg import CosegError, FileError
from coseg.checkpoint import open_checkpoint
from coseg.detector import CONFIGURATION, Detector
from coseg.detector.network import Network
from coseg.devices import memory_advice
from fspcs_training import prepared
from fspcs_training.detection.dataset import Batches, Dataset, training_labels
from fspcs_training.detection.episodes import EpisodicLoss
from fspcs_training.detection.evaluation import THRESHOLDS, class_scores, mean_scores
from fspcs_training.detection.examples import as_detector
from fspcs_training.detection.recipe import Recipe
from fspcs_training.processes import join_team
from fspcs_training.settings import Settings, checked
from fspcs_training.trainer import Job, fit

_VERSION = 1  # of results.json
DETECTOR, RESULTS = "detector.safetensors", "results.json"
_NEEDS_LESS = "Train into a new --out with half the batch and twice the schedule.batches_per_step"


class _Evaluation(Settings, frozen=True):
    """KNN changes nothing in training, so `method=knn` scores a plain VoteNet as one."""

    method: Literal["knn"] | None = None


def train(values: Mapping[str, Any], data: Path, out: Path, device: str | None) -> Iterator[str]:
    recipe, dataset = _recipe(values), Dataset.open(data)
    run = _Training(recipe, dataset)
    if not (out / "main").is_dir():
        prepared.require_empty(out)
    supports = run.labels.scenes_with(run.novel)
    copies = recipe.one_shot_copies if recipe.network.shots == 1 else recipe.extra_copies
    scenes = np.concatenate([np.arange(len(dataset.training)), np.tile(supports, copies)])
    with join_team(device) as team, memory_advice(_NEEDS_LESS):
        team.wait()  # until every process has found the folder empty
        yield from fit(run.job(scenes), recipe.schedule, out / "main", team)
        if recipe.support_stage.epochs and run.novel:
            _freeze(run.network)
            schedule = recipe.schedule.model_copy(update=dict(recipe.support_stage) | {"decay_after": ()})
            if team.leads:
                yield f"Going on with the {len(supports)} scenes that hold the shots."
            yield from fit(run.job(supports), schedule, out / "support", team)
        if team.leads:
            run.save(out / DETECTOR)
            yield f"Wrote {out / DETECTOR}"


def evaluate(
    values: Mapping[str, Any], model: Path, data: Path, out: Path, device: str | None
) -> Iterator[str]:
    if fixed := sorted({"fold", "ways", "shots", "points"} & set(values)):
        raise CosegError(f"{fixed[0]}: a detector is scored as it was trained. Leave the option out.")
    settings, dataset = checked(_Evaluation, values), Dataset.open(data)
    detector = Detector.load(model, device)
    with open_checkpoint(model, CONFIGURATION) as checkpoint:
        recipe = Recipe.model_validate(checkpoint.settings["recipe"])
    if detector.names != dataset.benchmark.names:
        raise FileError(f"{model}: was trained on other classes than those of {data}. Give its own data.")
    if not dataset.validation:
        raise FileError(f"{data}: has no validation scene. Prepare it again with some.")
    prepared.require_empty(out)
    if settings.method:
        if detector.config.method not in ("votenet", "knn"):
            raise CosegError(
                f"{model}: KNN needs a plain VoteNet. Train one with --set network.method=votenet."
            )
        detector.network.config = detector.config.model_copy(update={"method": settings.method})
        labels = training_labels(dataset, recipe)
        detector = as_detector(detector.network, detector.names, labels, dataset.novel(recipe))

    novel = [detector.names[key] for key in dataset.novel(recipe)]
    scores = class_scores(detector, dataset.validation)
    means = mean_scores(scores, novel)
    about = {"version": _VERSION, "method": detector.config.method, "scenes": len(dataset.validation)}
    results = {"novel": novel, "means": means, "classes": scores, "recipe": recipe.model_dump()}
    prepared.write_json(out / RESULTS, about | results)
    rows = {name + " (novel)" * (name in novel): row for name, row in scores.items()}
    rows |= {f"mean of {group} classes": row for group, row in means.items()}
    yield " " * 24 + "".join(f"{measure:>8}" for measure in THRESHOLDS)
    yield from (
        f"{name:24}" + "".join(f"{value:8.1f}" for value in row.values()) for name, row in rows.items()
    )
    yield f"Wrote {out / RESULTS}"


class _Training:
    """A network with the labels that it learns from."""

    def __init__(self, recipe: Recipe, dataset: Dataset) -> None:
        if dataset.benchmark.oriented and recipe.network.heading_bins == 1:
            raise CosegError("network.heading_bins: the boxes of this data have headings. Set it to 12.")
        self.recipe, self.dataset, self.names = recipe, dataset, dataset.benchmark.names
        self.novel, self.labels = dataset.novel(recipe), training_labels(dataset, recipe)
        torch.manual_seed(recipe.schedule.seed)
        self.network = Network(recipe.network, len(self.names))
        self.network.coder.templates.copy_(torch.from_numpy(self.labels.mean_sizes(len(self.names))))

    def job(self, scenes: np.ndarray) -> Job:
        batches = Batches(self.labels, scenes, self.recipe)
        settings = self.recipe.model_dump() | {"data": self.labels.counts(len(self.names)).tolist()}
        loss = EpisodicLoss(self.network, self.recipe.ways)
        validate = self._validate if self.dataset.validation else None
        return Job(loss, batches, len(batches), self.save, settings, validate)

    def save(self, path: Path) -> None:
        checkpoint = self._detector().checkpoint()
        replace(checkpoint, settings={**checkpoint.settings, "recipe": self.recipe.model_dump()}).save(path)

    def _detector(self) -> Detector:
        return as_detector(self.network, self.names, self.labels, self.novel)

    def _validate(self) -> dict[str, float]:
        scores = class_scores(self._detector(), self.dataset.validation)
        means = mean_scores(scores, [self.names[key] for key in self.novel])
        # The first figure picks the best checkpoint, which the novel classes must have no say in.
        means = {"base": dict.fromkeys(THRESHOLDS, 0.0)} | means
        return {f"{group} {name}": value for group, row in means.items() for name, value in row.items()}


def _recipe(values: Mapping[str, Any]) -> Recipe:
    """--shots and --points are settings of the network."""
    values = dict(values)
    if "network" not in values:
        raise CosegError(
            "The configuration is not a detector's. Give fs-scannet, fs-sunrgbd or fs-generated."
        )
    if isinstance(values["network"], dict):
        values["network"] = values["network"] | {n: values.pop(n) for n in ("shots", "points") if n in values}
    return checked(Recipe, values)


def _freeze(network: Network) -> None:
    """The few support scenes may not retune the box regressor, nor batch norm's scale and shift."""
    for module in network.modules():
        if module is network.head.regressor or isinstance(module, nn.BatchNorm1d | nn.SyncBatchNorm):
            module.requires_grad_(False)
