"""A prepared detection dataset, and the part of its labels that a run may see."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from coseg import CosegError, FileError
from coseg.io.atomic import atomic_folder
from fspcs_training import prepared
from fspcs_training.detection.recipe import Recipe
from fspcs_training.detection.scenes import Batch, BoxScene


@dataclass(frozen=True)
class Benchmark:
    """Class `names`, and for each fold those that are novel. `oriented` boxes have headings."""

    names: tuple[str, ...]
    folds: tuple[tuple[str, ...], ...]
    oriented: bool = False


@dataclass(frozen=True)
class Dataset:
    benchmark: Benchmark
    training: list[Path]
    validation: list[Path]

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        manifest = prepared.read_manifest(folder)
        try:
            folds = tuple(map(tuple, manifest["folds"]))
            parts = (
                [folder / f"{name}.npz" for name in manifest[part]] for part in ("training", "validation")
            )
            return cls(Benchmark(tuple(manifest["names"]), folds, manifest["oriented"]), *parts)
        except (KeyError, TypeError) as error:
            raise FileError(f"{folder}: its list of scenes is damaged. Prepare it again.") from error

    def novel(self, recipe: Recipe) -> list[int]:
        names, folds = self.benchmark.names, self.benchmark.folds
        if recipe.fold >= len(folds):
            choices = " or ".join(map(str, range(len(folds))))
            raise CosegError(f"fold: this data has no fold {recipe.fold}. Give {choices}.")
        return [names.index(name) for name in folds[recipe.fold]] if recipe.few_shot else []


def write_dataset(folder: Path, benchmark: Benchmark, scenes: Iterable[tuple[str, bool, BoxScene]]) -> str:
    """Store scenes, each with its name and whether it is for validation. Returns a line to print."""
    prepared.require_empty(folder)
    parts: dict[str, list[str]] = {"training": [], "validation": []}
    boxes = 0
    with atomic_folder(folder) as partial:
        for name, held_out, scene in scenes:
            scene.save(partial / f"{name}.npz")
            parts["validation" if held_out else "training"].append(name)
            boxes += len(scene.boxes)
        prepared.write_manifest(partial, "detection", vars(benchmark) | parts)
    counts = " and ".join(f"{len(names):,} {part}" for part, names in parts.items())
    return f"{folder}: {counts} scenes, with {boxes:,} boxes."


@dataclass(frozen=True, eq=False)
class Labels:
    """The n boxes of some scenes, in order, and which of them are `kept`. Each array is (n,)."""

    paths: Sequence[Path]
    scenes: np.ndarray
    classes: np.ndarray
    sizes: np.ndarray  # (n, 3) metres
    kept: np.ndarray

    @classmethod
    def read(cls, paths: Sequence[Path]) -> "Labels":
        classes, boxes = zip(*((s.classes, s.boxes) for s in map(BoxScene.load, paths)), strict=True)
        scenes = np.repeat(np.arange(len(paths)), [len(own) for own in classes])
        sizes = np.concatenate(boxes)[:, 3:6]
        return cls(paths, scenes, np.concatenate(classes), sizes, np.ones(len(scenes), bool))

    def counts(self, classes: int) -> np.ndarray:
        return np.bincount(self.classes[self.kept], minlength=classes)

    def limited(self, most: np.ndarray, seed: int) -> "Labels":
        """With at most (C,) boxes of each class, at random. A lower limit keeps some of the same ones."""
        order = np.random.default_rng(seed).permutation(len(self.kept))
        kept = np.zeros_like(self.kept)
        for key, count in enumerate(most):
            kept[order[self.kept[order] & (self.classes[order] == key)][:count]] = True
        return replace(self, kept=kept)

    def scenes_with(self, classes: Iterable[int]) -> np.ndarray:
        return np.unique(self.scenes[self.kept & np.isin(self.classes, list(classes))])

    def scene(self, index: int) -> BoxScene:
        return BoxScene.load(self.paths[index]).labelling(self.kept[self.scenes == index])

    def mean_sizes(self, classes: int) -> np.ndarray:
        """(C, 3) metres. It is 1 for a class without a box, and never so small as to divide badly."""
        chosen = [self.sizes[self.kept & (self.classes == key)] for key in range(classes)]
        return np.array([sizes.mean(axis=0) if len(sizes) else np.ones(3) for sizes in chosen]).clip(0.05)


def long_tail(counts: np.ndarray, imbalance: float) -> np.ndarray:
    """(C,) counts that fall off geometrically with a class's rank, the rarest by `imbalance` times."""
    ranks = np.argsort(np.argsort(-counts, kind="stable")) / max(int(np.count_nonzero(counts)) - 1, 1)
    return np.minimum(np.maximum((counts / imbalance**ranks).round(), 1), counts).astype(int)


def training_labels(dataset: Dataset, recipe: Recipe) -> Labels:
    """All boxes of the base classes, but for the long tail, and the shots of the novel ones."""
    if not dataset.training:
        raise CosegError("The data has no training scene. Prepare it again with some.")
    labels, names, shots = Labels.read(dataset.training), dataset.benchmark.names, recipe.network.shots
    counts, novel = labels.counts(len(names)), dataset.novel(recipe)
    for key in novel:
        if counts[key] < shots:
            raise CosegError(
                f"shots: the training scenes have {counts[key]} of the novel class {names[key]}, "
                f"not {shots}. Prepare more scenes, or lower --shots."
            )
    most = long_tail(counts, recipe.imbalance)
    most[novel] = shots
    return labels.limited(most, recipe.label_seed)


@dataclass(frozen=True, eq=False)
class Batches:
    """An epoch goes `recipe.repeats` times over these (n,) `scenes`, in random order."""

    labels: Labels
    scenes: np.ndarray
    recipe: Recipe

    def __len__(self) -> int:
        return math.ceil(len(self.scenes) * self.recipe.repeats / self.recipe.batch)

    def __call__(self, rng: np.random.Generator, epoch: int, index: int) -> Batch:
        recipe, shuffler = self.recipe, np.random.default_rng([self.recipe.schedule.seed, epoch])
        order = np.concatenate([shuffler.permutation(self.scenes) for _ in range(recipe.repeats)])
        chosen = order.take(index * recipe.batch + np.arange(recipe.batch), mode="wrap")
        scenes = [self.labels.scene(scene).augmented(recipe.augmentation, rng) for scene in chosen]
        return Batch.of([scene.sampled(recipe.network.points, rng) for scene in scenes])
