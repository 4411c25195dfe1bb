"""Objects on real rooms: `python benchmarks/objects.py ../shared/scans/rooms`.

The folder holds NAME.ply and NAME.truth.npz with `label`, `names` and `instance`. The figures are those of
docs/objects.md. `--detector FILE` also tries a Prototypical VoteNet's votes for splitting.
"""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import typer

import coseg
from coseg.detector import Detector
from coseg.objects import box_iou
from coseg.pointops import knn
from fspcs_training.detection.metrics import Comparison, average_precision, mask_iou

SHOTS = 3
NO_OBJECTS = ("wall", "floor")


@dataclass(frozen=True, eq=False)
class Room:
    encoded: coseg.EncodedScene
    labels: np.ndarray  # (N,) the object classes; 0 for all else, -1 where nothing is scored
    truth: coseg.Objects

    def compare(self, found):
        """By boxes, and by masks."""
        scored = self.labels >= 0
        masks = np.zeros((len(found), len(self.truth)))
        overlap = mask_iou(found.places()[scored], self.truth.places()[scored])
        masks[: len(overlap)] = overlap
        return [
            Comparison(found.classes, found.scores, self.truth.classes, iou)
            for iou in (box_iou(found.boxes, self.truth.boxes), masks)
        ]


def load_rooms(folder, model):
    rooms = []
    for path in sorted(folder.glob("*.ply")):
        truth = np.load(path.with_suffix(".truth.npz"))
        if "instance" in truth:
            names = dict(enumerate(truth["names"].tolist(), 1))
            labels = truth["label"].astype(np.int32)
            labels[np.isin(labels, [key for key, name in names.items() if name in NO_OBJECTS])] = 0
            scene = coseg.read_scene(path)
            objects = coseg.Objects.fit(scene, labels, truth["instance"].astype(np.int32) + 1)
            rooms.append(Room(model.encode(scene), labels, objects))
    return rooms, names


def examples_for(query, rooms, draw):
    """The points of up to three objects of each class, from other rooms. Nothing else is labelled."""
    everything = [(room, index) for room in rooms for index in range(len(room.truth))]
    paint, taken = {}, []
    for choice in np.random.default_rng(draw).permutation(len(everything)):
        room, index = everything[choice]
        key = room.truth.classes[index]
        if room is not query and taken.count(key) < SHOTS:
            taken.append(key)
            labels = paint.setdefault(room, np.full(len(room.labels), -1))
            labels[room.truth.instances == room.truth.ids[index]] = key
    return [(room.encoded, labels) for room, labels in paint.items()]


def figures(comparisons):
    """By name, each class's AP."""
    boxes, masks = zip(*comparisons, strict=True)
    return {
        "box AP25": average_precision(boxes, 0.25),
        "box AP50": average_precision(boxes, 0.5),
        "mask AP50": average_precision(masks, 0.5),
    }


def without_network(encoded):
    """The graph in which whatever touches is bonded."""
    graph = encoded.superpoints
    return replace(graph, centres=graph.positions, bonds=graph.seams[..., -1])


@torch.no_grad()
def by_votes(encoded, detector):
    """The graph in which superpoints take their nearest seeds' votes, and are bonded where those agree."""
    network, graph, rng, seeds = detector.network, encoded.superpoints, np.random.default_rng(0), []
    for piece in 4 * list(detector.pieces(encoded.scene)):
        found = network.backbone(torch.tensor(piece.sampled(detector.config.points, rng))[None])
        votes = network.voting(found.positions, found.features)[0]
        at, to = (piece.in_scene(values[0].numpy()) for values in (found.positions, votes))
        seeds.append(np.hstack([at, to - at])[piece.answers_for(at)])
    at, offsets = np.hsplit(np.concatenate(seeds), 2)
    places = np.zeros_like(graph.positions)
    places[encoded.superpoint_of_row] = encoded.scene.points
    centres = graph.positions + offsets[knn(at, places, 3)[1]].mean(axis=1)
    agreement = np.exp(-np.square(centres[:, None] - centres[graph.neighbours]).sum(axis=2) / 0.4**2)
    return replace(graph, centres=centres, bonds=agreement * graph.seams[..., -1])


def report(title, results, rooms, names):
    counts = np.array([np.bincount(room.truth.classes, minlength=len(names) + 1) for room in rooms])
    classes = np.flatnonzero(counts.sum(axis=0))
    full = (counts.sum(axis=0) - counts.max(axis=0))[classes] >= SHOTS
    for name in results[0]:
        table = 100 * np.array([[result[name][key] for key in classes] for result in results])
        means = table.mean(axis=1)
        print(
            f"{title}, {name}: {means.mean():.1f} ({means.min():.1f} to {means.max():.1f}); "
            f"the {full.sum()} of {len(full)} classes with all shots {table[:, full].mean():.1f}"
        )
        print("   ", *(f"{names[key]} {ap:.0f}" for key, ap in zip(classes, table.mean(0), strict=True)))


def main(folder: Path, draws: int = 3, detector: Path | None = None, cache: Path | None = None):
    model = coseg.Segmenter(cache=coseg.EncodingCache(cache) if cache else None)
    rooms, names = load_rooms(folder, model)
    print(f"{len(rooms)} rooms, {sum(len(room.truth) for room in rooms)} objects")
    cases = {"true labels": [[(room.labels,) for room in rooms]], f"{SHOTS} shots": []}
    for draw in range(draws):
        found = (model.segment(room.encoded, model.learn(examples_for(room, rooms, draw))) for room in rooms)
        cases[f"{SHOTS} shots"].append([(each.labels, each.confidence) for each in found])

    splitters = {"default": lambda encoded: encoded.superpoints, "no network": without_network}
    if detector:
        splitters["votes"] = lambda encoded: by_votes(encoded, Detector.load(detector, "cpu"))
    seconds = []

    def find(room, encoded, labels):
        start = time.perf_counter()
        found = coseg.find_objects(encoded, *labels)
        seconds.append(time.perf_counter() - start)
        return room.compare(found)

    for splitter, graph in splitters.items():
        encoded = [replace(room.encoded, superpoints=graph(room.encoded)) for room in rooms]
        for case, runs in cases.items():
            results = [figures(map(find, rooms, encoded, labels)) for labels in runs]
            report(f"{splitter}, {case}", results, rooms, names)
        print(f"{splitter}: find_objects takes {np.median(seconds):.2f} s, at most {max(seconds):.2f} s")
        seconds.clear()


if __name__ == "__main__":
    typer.run(main)
