"""Classes as one file, for use on another machine without the painted scenes.

The file is a zip of NumPy arrays, never pickles. For each of a few painted scenes it has thinned points
with their labels, and the encoding of those points. The encoding is used as it is by the encoder that
made it; any other encodes the points afresh.
"""

import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coseg.encoders import EncodedScene
from coseg.errors import CosegError, FileError, LabelError
from coseg.io.atomic import atomic_write
from coseg.pointops import unit_rows
from coseg.scene import Scene
from coseg.segmenter import Segmenter
from coseg.support import Example

VERSION = 1
SCENES_PER_CLASS = 3
_ROWS_PER_SCENE = 50_000
_DIRECTIONS, _MEASURES = ("features", "object_features", "kinds"), ("seams", "shapes", "bonds")


@dataclass(frozen=True, eq=False)
class SavedClasses:
    """`examples` go to `Segmenter.learn`; `names` and `colors` ("#rrggbb") are by class id."""

    examples: list[Example]
    names: dict[int, str]
    colors: dict[int, str]


def save_classes(
    path: str | Path,
    model: Segmenter,
    examples: Iterable[tuple],
    *,
    names: Mapping[int, str] | None = None,
    colors: Mapping[int, str] | None = None,
) -> None:
    """Save, of examples as `Segmenter.learn` takes them, the three with most paint of each class."""
    chosen = _most_painted([Example(*given).checked() for given in examples])
    if not chosen:
        raise LabelError(
            f"{path}: no class is painted, so there is nothing to save. Paint some points first."
        )
    about = {
        "version": VERSION,
        "scenes": len(chosen),
        "names": dict(names or {}),
        "colors": dict(colors or {}),
    }
    about["encoder"] = model.encoder
    arrays = {"about": np.array(json.dumps(about))}
    for index, example in enumerate(chosen):
        model.check_encoder(example.encoded.encoder)
        if example.encoded.is_draft:
            raise CosegError(f"{example.encoded.scene.path}: a draft cannot be saved. Use its full encoding.")
        arrays |= {f"{index}/{name}": values for name, values in _pack(example).items()}
    with atomic_write(Path(path)) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load_classes(path: str | Path, model: Segmenter) -> SavedClasses:
    """Open a saved file for this model. That takes an encoding per scene if another encoder saved it."""
    try:
        with np.load(path, allow_pickle=False) as file:
            about = json.loads(str(file["about"]))
            if about["version"] > VERSION:
                raise FileError(f"{path}: these classes were saved by a later fspcs. Upgrade it.")
            examples = []
            for prefix in (f"{index}/" for index in range(about["scenes"])):
                arrays = {name.removeprefix(prefix): file[name] for name in file if name.startswith(prefix)}
                examples.append(_unpack(arrays, model, about["encoder"] == model.encoder))
        names, colors = ({int(k): str(v) for k, v in about[table].items()} for table in ("names", "colors"))
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise FileError(
            f"{path}: missing, damaged or not a file of saved classes. Check the path."
        ) from error
    return SavedClasses(examples, names, colors)


def _most_painted(examples: list[Example]) -> list[Example]:
    chosen: set[int] = set()
    for key in {int(key) for example in examples for key in np.unique(example.labels[example.labels > 0])}:
        painted = np.array([np.count_nonzero(e.encoded.count(e.labels == key)) for e in examples])
        refused = np.array([e.rejected.get(key, e.labels == 0).sum() for e in examples]) * (painted == 0)
        # One scene with corrections alone is kept as well: it holds what the model mistook for the class.
        for amounts, count in ((painted, SCENES_PER_CLASS), (refused, 1)):
            chosen.update(int(i) for i in np.argsort(-amounts, kind="stable")[:count] if amounts[i])
    return [examples[index] for index in sorted(chosen)]


def _pack(example: Example) -> dict[str, np.ndarray]:
    encoded, scene = example.encoded, example.encoded.scene
    rows = np.flatnonzero(scene.valid)
    if len(rows) > _ROWS_PER_SCENE:  # thin evenly, but keep a row of every label in every superpoint
        pairs = encoded.superpoint_of_row[rows].astype(np.int64) << 32 | example.labels[rows] + 1
        drawn = np.random.default_rng(0).choice(rows, _ROWS_PER_SCENE, replace=False)
        rows = np.union1d(drawn, rows[np.unique(pairs, return_index=True)[1]])
    rows = rows[np.argsort(encoded.superpoint_of_row[rows], kind="stable")]  # like values compress

    arrays = encoded.to_arrays()
    arrays["superpoint_of_row"] = arrays["superpoint_of_row"][rows]
    for name in _DIRECTIONS:
        largest = np.abs(arrays[name]).max(axis=1, keepdims=True).clip(1e-9)
        arrays[name] = np.round(127 * arrays[name] / largest).astype("i1")
    arrays |= {name: arrays[name].astype("f2") for name in _MEASURES}
    arrays |= {"points": scene.points[rows], "labels": example.labels[rows]}
    if scene.colors is not None:
        arrays["rgb"] = scene.colors[rows]
    elif scene.intensity is not None:
        arrays["intensity"] = scene.intensity[rows].astype("f2")
    return arrays | {f"rejected/{key}": mask[rows] for key, mask in example.rejected.items()}


def _unpack(arrays: dict[str, np.ndarray], model: Segmenter, same_encoder: bool) -> Example:
    scene = Scene.from_arrays(arrays["points"], arrays.get("rgb"), arrays.get("intensity"))
    if same_encoder:
        arrays |= {name: unit_rows(arrays[name].astype("f4")) for name in _DIRECTIONS}
        arrays |= {name: arrays[name].astype("f4") for name in _MEASURES}
        encoded = EncodedScene.from_arrays(scene, arrays, model.encoder)
    else:
        encoded = model.encode(scene)
    rejected = {
        int(name.split("/")[1]): mask for name, mask in arrays.items() if name.startswith("rejected/")
    }
    return Example(encoded, arrays["labels"], rejected)
