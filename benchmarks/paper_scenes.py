"""How well a trained checkpoint labels whole scenes: `python benchmarks/paper_scenes.py MODEL DIR`.

DIR holds labelled scenes. Each class that three of them have is taught in the first, one class at a time,
and sought there and in the next few scenes, with or without it. Figures are IoU in percent, over classes.
"""

import time
from pathlib import Path

import numpy as np
import typer

import coseg
from fspcs_training.datasets.labelled import from_files
from fspcs_training.segmentation.metrics import Overlaps


def dabs(room, key, rng):
    """Five dabs of 12 cm on the class, and nothing else."""
    points, inside = room.scene.points, room.labels == key
    gaps = np.linalg.norm(points[:, None] - rng.choice(points[inside], 5), axis=2).min(axis=1)
    return np.where(inside & (gaps < 0.12), 1, -1)


def truth(room, key):
    return np.where(room.labels < 0, -1, room.labels == key)


def score(model, rooms, encoded, others):
    rng, figures = np.random.default_rng(0), {}
    for key in sorted({key for room in rooms for key in room.names}):
        holders = [i for i, room in enumerate(rooms) if (room.labels == key).sum() > 100]
        if len(holders) < 3:
            continue
        home = holders[0]
        away = holders[1 : others // 2 + 1]
        away += [i for i in range(len(rooms)) if i != home and i not in away][: others - len(away)]
        painted = model.learn([(encoded[home], dabs(rooms[home], key, rng))])
        masked = model.learn([(encoded[home], truth(rooms[home], key))])
        for title, support, targets in [
            ("Five dabs, the same scene", painted, [home]),
            ("Five dabs, other scenes", painted, away),
            ("A full mask, other scenes", masked, away),
            ("Calling everything the class", None, away),
        ]:
            for i in targets:
                found = model.segment(encoded[i], support).labels if support else np.ones(len(encoded[i]))
                figures.setdefault(title, Overlaps()).add([key], truth(rooms[i], key), found)
    return {title: overlaps.mean(list(overlaps.counts)) for title, overlaps in figures.items()}


def main(weights: Path, scenes: Path, others: int = 4, device: str = "cpu"):
    model, rooms = coseg.Segmenter(weights, device=device), list(from_files(scenes))
    encoded, seconds = [], []
    for room in rooms:
        start = time.process_time()
        encoded.append(model.encode(room.scene))
        seconds.append(time.process_time() - start)
    for title, figure in score(model, rooms, encoded, others).items():
        print(f"{title}: {figure:.1f}")

    start = time.process_time()
    for room, own in zip(rooms, encoded, strict=True):
        model.segment(own, model.learn([(own, dabs(room, room.labels.max(), np.random.default_rng(0)))]))
    stroke = (time.process_time() - start) / len(rooms)
    print(f"Processor time: {np.median(seconds):.1f} s to encode a scene, {stroke:.2f} s for a stroke")


if __name__ == "__main__":
    typer.run(main)
