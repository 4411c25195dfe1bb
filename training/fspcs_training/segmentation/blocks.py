"""A dataset as the paper has it: columns cut from scenes, and classes split into folds.

A block is an (n, 7) float32 .npy file: x, y, z in metres from its scene's corner, colours of 0..255, and
a label, which is -1 where nothing is annotated, 0 for none of the classes, and else a class id.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coseg import CosegError, FileError
from coseg.encoders.stratified.blocks import cut
from coseg.io.atomic import atomic_folder, atomic_write
from fspcs_training import prepared
from fspcs_training.datasets.labelled import LabelledScene
from fspcs_training.progress import counted

_FEWEST_POINTS = 1000


@dataclass(frozen=True, eq=False)
class Blocks:
    """A prepared folder.

    Attributes:
        width: A block's, in metres.
        scenes: For each block, the scene that it was cut from.
        names: The classes, by id.
        folds: For each fold, the ids of its novel classes.
        eligible: By class id, the blocks that hold enough of it to be its support or query.
    """

    folder: Path
    width: float
    scenes: list[str]
    names: dict[int, str]
    folds: list[list[int]]
    eligible: dict[int, list[int]]

    @classmethod
    def open(cls, folder: Path) -> "Blocks":
        about = prepared.read_manifest(folder)
        try:
            names, eligible = ({c["id"]: c[part] for c in about["classes"]} for part in ("name", "blocks"))
            return cls(folder, about["width"], about["scenes"], names, about["folds"], eligible)
        except (KeyError, TypeError) as error:
            raise FileError(f"{folder}: its dataset.json is damaged. Run fspcs prepare again.") from error

    def __getitem__(self, index: int) -> np.ndarray:
        try:
            return np.load(_path(self.folder, index), allow_pickle=False)
        except (OSError, EOFError, ValueError) as error:
            raise FileError(
                f"{_path(self.folder, index)}: missing or damaged. Run fspcs prepare again."
            ) from error

    def novel(self, fold: int) -> list[int]:
        if fold >= len(self.folds):
            raise CosegError(f"{self.folder}: has no fold {fold}. Use 0 to {len(self.folds) - 1}.")
        return self.folds[fold]

    def base(self, fold: int) -> list[int]:
        """The classes of all other folds, ascending."""
        return sorted({key for classes in self.folds for key in classes} - set(self.novel(fold)))


def prepare(
    scenes: Iterable[LabelledScene], out: Path, folds: Sequence[Sequence[str]], width: float = 1.0
) -> Iterator[str]:
    """Write the folder, and yield lines that tell of it.

    With no `folds`, the classes are halved in alphabetical order, as the paper's are. With one, the
    classes that it leaves make a second.
    """
    prepared.require_empty(out)
    names: dict[int, str] = {}
    eligible: dict[int, list[int]] = {}
    origins: list[str] = []
    with atomic_folder(out) as folder:
        for labelled in counted(scenes, "Cutting blocks"):
            names |= labelled.names
            before = len(origins)
            for block in _blocks_of(labelled, width):
                for key, count in zip(*np.unique(block[:, 6], return_counts=True), strict=True):
                    if key > 0 and count > max(len(block) // 20, 100):
                        eligible.setdefault(int(key), []).append(len(origins))
                stored = io.BytesIO()
                np.save(stored, block)
                with atomic_write(_path(folder, len(origins))) as file:
                    file.write(stored.getvalue())
                origins.append(labelled.name)
            yield " ".join([f"{labelled.name}: {len(origins) - before:,} blocks.", *labelled.remarks])
        if not eligible:
            raise CosegError(
                f"No block of {width:g} m has {_FEWEST_POINTS:,} points with over 100 of a class. "
                "Give a larger --block, or check the units and the labels."
            )
        split = _split(names, set(eligible), folds)
        classes = [{"id": k, "name": names[k], "blocks": eligible.get(k, [])} for keys in split for k in keys]
        about = {"width": width, "folds": split, "classes": classes, "scenes": origins}
        prepared.write_manifest(folder, "segmentation", about)
    yield f"{out}: {len(origins):,} blocks. The novel classes of each fold, with the blocks that hold them:"
    for number, keys in enumerate(split):
        yield f"Fold {number}: " + ", ".join(f"{names[k]} ({len(eligible.get(k, [])):,})" for k in keys)


def _path(folder: Path, index: int) -> Path:
    return folder / "blocks" / f"{index:06}.npy"


def _blocks_of(labelled: LabelledScene, width: float) -> Iterator[np.ndarray]:
    scene, valid = labelled.scene, labelled.scene.valid
    if not valid.any():
        return
    if labelled.labels.max() > 2**24:
        raise CosegError(f"{labelled.name}: has a class id above {2**24:,}. Renumber the classes.")
    points = scene.points[valid] - scene.points[valid].min(axis=0)
    colors = np.zeros_like(points) if scene.colors is None else scene.colors[valid]
    values = np.hstack([points, colors, labelled.labels[valid, None]], dtype=np.float32)
    # Rounding takes off float32's error, which would move a point on a border to one side.
    yield from (values[rows] for rows in cut((points / width).round(5)) if len(rows) >= _FEWEST_POINTS)


def _split(names: dict[int, str], present: set[int], folds: Sequence[Sequence[str]]) -> list[list[int]]:
    ids = {name.casefold(): key for key, name in names.items()} | {str(key): key for key in names}
    for name in (name for fold in folds for name in fold if name.casefold() not in ids):
        raise CosegError(f"--fold: there is no class {name!r}. Use some of {', '.join(names.values())}.")
    split = [list(dict.fromkeys(ids[name.casefold()] for name in fold)) for fold in folds]
    given = [key for fold in split for key in fold]
    if twice := [key for key in given if given.count(key) > 1]:
        raise CosegError(f"--fold: {names[twice[0]]} is in two folds. Keep it in one.")
    rest = sorted(present - set(given), key=lambda key: names[key].casefold())
    if len(split) < 2:
        split += [rest] if split else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]
    return [fold for fold in split if fold]
