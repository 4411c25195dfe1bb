"""Time and peak memory of `fspcs segment` on generated buildings: `python benchmarks/scale.py 1e6 1e7`."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import coseg
from fspcs_assets import DEMO_SCENES, demo_truth


def building(count):
    """A floor of demo rooms, 250,000 points each, turned at random; and which rows are chairs."""
    rng, parts = np.random.default_rng(0), []
    rooms = [(coseg.read_scene(path), *demo_truth(path)) for path in DEMO_SCENES]
    side = int(np.ceil((count / 250_000) ** 0.5))
    for index, rows in enumerate(np.array_split(np.arange(count), -(-count // 250_000))):
        scene, kind, names = rooms[index % len(rooms)]
        rows, angle = rows % len(scene), rng.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
        floor = np.median(scene.points[kind == names.index("floor"), 2])
        place = [11 * (index % side), 11 * (index // side), -floor]
        points = scene.points[rows] @ turn + place + rng.normal(0, 0.002, (len(rows), 3))
        parts.append((points.astype("f4"), scene.colors[rows], kind[rows] == names.index("chair")))
    points, colors, chairs = map(np.concatenate, zip(*parts, strict=True))
    return coseg.Scene.from_arrays(points, colors), chairs


def save(path, scene, labels):
    coseg.write_scene(path, scene, labels=labels, confidence=labels >= 0, sources=labels >= 0)


def make_inputs(folder, count):
    kind, names = demo_truth(DEMO_SCENES[1])
    save(folder / "support.ply", coseg.read_scene(DEMO_SCENES[1]), (kind == names.index("chair")).astype(int))
    scene, chairs = building(count)
    save(folder / "building.ply", scene, np.full(count, -1))
    np.save(folder / "chairs.npy", chairs)


def measure(count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make_inputs, folder, count).result()
        command = [
            Path(sys.executable).with_name("fspcs"),
            "segment",
            "--support",
            "support.ply",
            "--out",
            "out",
        ]
        start = time.perf_counter()
        process = subprocess.Popen([*command, "building.ply"], cwd=folder, stdout=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - start
        found = coseg.read_scene(folder / "out" / "building.ply").fields["scalar_label"] == 1
        chairs = np.load(folder / "chairs.npy")
    iou = (found & chairs).sum() / (found | chairs).sum()
    print(f"{count:>12,} points  {seconds:6.1f} s  {usage.ru_maxrss / 1e6:.2f} GB  chair IoU {100 * iou:.0f}")


if __name__ == "__main__":
    for argument in sys.argv[1:] or ["1e6", "1e7"]:
        measure(int(float(argument)))
