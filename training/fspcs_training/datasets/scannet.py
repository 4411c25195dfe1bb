"""ScanNet v2 (Dai et al. 2017) in its release layout: a folder for each scan."""

import csv
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import coseg
from fspcs_training.datasets.labelled import LabelledScene

# The benchmark's classes, in the order of their ids from 1, each with its id in NYU40.
CLASSES = {
    **{"wall": 1, "floor": 2, "chair": 5, "table": 7, "desk": 14, "bed": 4, "bookshelf": 10, "sofa": 6},
    **{"sink": 34, "bathtub": 36, "toilet": 33, "curtain": 16, "counter": 12, "door": 8, "window": 9},
    **{"shower curtain": 28, "refridgerator": 24, "picture": 11, "cabinet": 3, "otherfurniture": 39},
}
FOLDS = (sorted(CLASSES)[:10], sorted(CLASSES)[10:])
_TABLE = "scannetv2-labels.combined.tsv"


@dataclass(frozen=True, eq=False)
class Scan:
    """Every vertex of a scan's mesh.

    Attributes:
        points: (N, 3) float64 metres, as in the file.
        colors: (N, 3) uint8.
        nyu40: (N,) class ids; 0 where there is none.
        instance: (N,) object numbers; -1 outside every object.
        alignment: (4, 4) transform that lines the walls up with the axes.
    """

    points: np.ndarray
    colors: np.ndarray
    nyu40: np.ndarray
    instance: np.ndarray
    alignment: np.ndarray


def find_scans(root: Path) -> list[Path]:
    """The folders of annotated scans, up to two levels down. The test scans have no annotation."""
    patterns = (f"{depth}*.aggregation.json" for depth in ("", "*/", "*/*/"))
    folders = sorted({path.parent for pattern in patterns for path in root.glob(pattern)})
    if not folders:
        raise coseg.FileError(f"{root}: holds no annotated ScanNet scan. Give the folder that has scans/.")
    return folders


def find_label_table(root: Path) -> dict[str, int] | None:
    """NYU40 ids by raw label, if the table is in this folder or the one above."""
    path = next((file for top in (root, root.resolve().parent) if (file := top / _TABLE).is_file()), None)
    if path is None:
        return None
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            return {
                row["raw_category"]: int(row["nyu40id"] or 0) for row in csv.DictReader(text, delimiter="\t")
            }
    except (OSError, KeyError, ValueError) as error:
        raise coseg.FileError(
            f"{path}: is damaged, or not ScanNet's label table. Download it again."
        ) from error


def read_scan(folder: Path, table: Mapping[str, int] | None) -> Scan:
    """Without a table, the classes come from the scan's .labels.ply."""
    stem = folder / folder.resolve().name
    mesh = coseg.read_scene(f"{stem}_vh_clean_2.ply", units="m", up="z")
    try:
        segments = np.array(_json(f"{stem}_vh_clean_2.0.010000.segs.json")["segIndices"])
        instance, nyu40 = np.full(len(mesh), -1), np.zeros(len(mesh), int)
        for number, group in enumerate(_json(f"{stem}.aggregation.json")["segGroups"]):
            inside = np.isin(segments, group["segments"])
            instance[inside], nyu40[inside] = number, (table or {}).get(group["label"], 0)
        if table is None:
            nyu40[:] = coseg.read_scene(f"{stem}_vh_clean_2.labels.ply", units="m", up="z").columns["label"]
        colors = np.column_stack([mesh.columns[name] for name in ("red", "green", "blue")])
        return Scan(mesh.coordinates(), colors, nyu40, instance, _alignment(Path(f"{stem}.txt")))
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise coseg.FileError(
            f"{folder}: a file of this scan is missing or damaged ({error}). Download it again."
        ) from error


def scenes(root: Path) -> Iterator[LabelledScene]:
    """As the paper has them: not aligned, and without the vertices that belong to no object."""
    table, names = find_label_table(root), dict(enumerate(CLASSES, 1))
    for folder in find_scans(root):
        scan = read_scan(folder, table)
        kept = scan.instance >= 0
        labels = (scan.nyu40[kept, None] == list(CLASSES.values())) @ np.array(list(names))
        scene = coseg.Scene.from_arrays(scan.points[kept], scan.colors[kept])
        yield LabelledScene(folder.resolve().name, scene, labels, names)


def _json(path: str) -> dict:
    return json.loads(Path(path).read_bytes())


def _alignment(path: Path) -> np.ndarray:
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    stated = [line.partition("=")[2].split() for line in lines if line.startswith("axisAlignment")]
    return np.array(stated[0], float).reshape(4, 4) if stated else np.eye(4)
