"""FS-ScanNet: the 18 object classes of ScanNet v2, with boxes along the walls."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from coseg import FileError
from fspcs_training.datasets.scannet import find_label_table, find_scans, read_scan
from fspcs_training.detection.dataset import Benchmark, write_dataset
from fspcs_training.detection.scenes import BoxScene
from fspcs_training.progress import counted

_NYU40 = {
    **{"cabinet": 3, "bed": 4, "chair": 5, "sofa": 6, "table": 7, "door": 8, "window": 9, "bookshelf": 10},
    **{"picture": 11, "counter": 12, "desk": 14, "curtain": 16, "refrigerator": 24, "showercurtain": 28},
    **{"toilet": 33, "sink": 34, "bathtub": 36, "garbagebin": 39},
}
BENCHMARK = Benchmark(
    tuple(_NYU40),
    (
        ("sofa", "window", "bookshelf", "toilet", "bathtub", "garbagebin"),
        ("bed", "table", "door", "counter", "desk", "showercurtain"),
    ),
)


def prepare(root: Path, validation_list: Path, out: Path) -> str:
    """Scans that the list does not name are for training."""
    table, folders = find_label_table(root), {folder.resolve().name: folder for folder in find_scans(root)}
    try:
        held_out = set(validation_list.read_text(encoding="utf-8-sig").split())
    except (OSError, ValueError) as error:
        raise FileError(
            f"{validation_list}: cannot be read as UTF-8 text. Give scannetv2_val.txt."
        ) from error
    if missing := sorted(held_out - set(folders)):
        raise FileError(
            f"{validation_list}: names {missing[0][:40]}, which is no scan in {root}. "
            "Download it, or take it off the list."
        )
    scenes = (
        (name, name in held_out, read_scene(folder, table))
        for name, folder in counted(folders.items(), "Reading scans", len(folders))
    )
    return write_dataset(out, BENCHMARK, scenes)


def read_scene(folder: Path, table: Mapping[str, int] | None) -> BoxScene:
    scan = read_scan(folder, table)
    # An object has one class, though .labels.ply may give a few of its vertices another.
    tally = np.zeros((scan.instance.max() + 2, scan.nyu40.max() + 1), int)
    np.add.at(tally, (scan.instance, scan.nyu40), 1)
    indices = {key: index for index, key in enumerate(_NYU40.values())}
    classes = np.array([indices.get(key, -1) for key in tally.argmax(axis=1).tolist()])
    points = scan.points @ scan.alignment[:3, :3].T + scan.alignment[:3, 3]
    return BoxScene.from_instances(points, scan.instance, classes[scan.instance])
