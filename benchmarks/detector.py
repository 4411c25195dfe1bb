"""The reduced Prototypical VoteNet beside its comparisons, equally trained on generated rooms.

    python benchmarks/detector.py build/detector [../shared/scans/rooms]

It goes on where it stopped. Each seed draws other shots, first weights and batches. Given real
rooms with NAME.truth.npz beside them, it also scores Prototypical VoteNet on those.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import coseg
from coseg.detector import Detector
from coseg.detector.rooms import turned, wall_angle
from fspcs_training import settings
from fspcs_training.detection import commands, generated
from fspcs_training.detection.dataset import Dataset, write_dataset
from fspcs_training.detection.evaluation import class_scores, mean_scores
from fspcs_training.detection.scenes import BoxScene

SEEDS = (0, 1, 2)
# The network's setting that is changed for training, and the settings that it is scored with.
METHODS = {
    "Prototypical VoteNet": (("method", "prototypical"), {}),
    "Meta VoteNet": (("method", "meta"), {}),
    "VoteNet + KNN": (("method", "votenet"), {"method": "knn"}),
    "VoteNet": (("method", "votenet"), {}),
    "Soft assignment": (("assignment", "soft"), {}),
    "Frozen bank": (("assignment", "frozen"), {}),
}


def measure(work, name, seed):
    """The AP25 and AP50 of the novel and the base classes."""
    (setting, value), scoring = METHODS[name]
    data, run = work / "data", work / f"{value}-{seed}"
    if not (run / commands.DETECTOR).exists():
        changes = [f"network.{setting}={value}", f"label_seed={seed}", f"schedule.seed={seed}"]
        values, start = settings.overridden(settings.load("fs-generated"), changes), time.process_time()
        for line in commands.train(values, data, run, "cpu"):
            print(f"{time.process_time() - start:4.0f} s of CPU  {line}", flush=True)
    out = work / f"scores-{scoring.get('method', value)}-{seed}"
    if not out.exists():
        print(*commands.evaluate(scoring, run / commands.DETECTOR, data, out, "cpu"), sep="\n", flush=True)
    return json.loads((out / commands.RESULTS).read_text())["means"]


def real_rooms(folder):
    """Those that have instances, with boxes for the classes that generated rooms have too."""
    names = generated.BENCHMARK.names
    for path in sorted(folder.glob("*.ply")):
        truth = np.load(path.with_suffix(".truth.npz"))
        if "instance" in truth:
            keys = np.array([-1, *(names.index(name) if name in names else -1 for name in truth["names"])])
            points, classes = coseg.read_scene(path).points, keys[truth["label"].clip(0)]
            points = turned(points, -wall_angle(points))
            yield path.stem, True, BoxScene.from_instances(points, truth["instance"], classes)


def measure_real(work, folder, seed):
    if not (work / "real").exists():
        print(write_dataset(work / "real", generated.BENCHMARK, real_rooms(folder)))
    detector = Detector.load(work / f"prototypical-{seed}" / commands.DETECTOR, "cpu")
    scores = class_scores(detector, Dataset.open(work / "real").validation)
    return mean_scores(scores, generated.BENCHMARK.folds[0])


def main(work, real=None):
    if not (work / "data").exists():
        print(generated.prepare(work / "data", 300, 100))
    rows = {name: [measure(work, name, seed) for seed in SEEDS] for name in METHODS}
    if real:
        rows["Prototypical VoteNet, on real rooms"] = [measure_real(work, real, seed) for seed in SEEDS]
    print("| Method | Novel AP25 | Novel AP50 | Base AP25 | Base AP50 |\n|---|---|---|---|---|")
    for name, runs in rows.items():
        columns = np.array([[value for group in run.values() for value in group.values()] for run in runs]).T
        cells = [f"{column.mean():.1f} ({column.min():.0f}-{column.max():.0f})" for column in columns]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
