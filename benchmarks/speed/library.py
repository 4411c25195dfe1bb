"""The Python API, beside the random forest of `score.py` where that script is at hand."""

import runpy
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import torch
from inputs import MANY, ROOMS, dabs, load
from measuring import clock, cost_of, measure, report

import coseg
from coseg.models.paper_network import PaperNetwork, Setting
from fspcs_training import settings

YARDSTICK = Path(__file__).resolve().parents[3] / "shared" / "score.py"


class Ours:
    """With the methods that the forest has."""

    def __init__(self, weights=None):
        self.model = coseg.Segmenter(weights)
        self.learn = self.model.learn

    def encode(self, path):
        return self.model.encode(coseg.read_scene(path))

    def segment(self, encoded, support):
        return self.model.segment(encoded, support).labels


def main_job(method, folder, name, strokes=10):
    """The costs of encoding a room, of a stroke in it, and of labelling it from another room."""
    (scene, chairs), (other, other_chairs), found = load(folder, name), load(folder, "other"), []
    encoding = measure(lambda: found.append(method.encode(scene.path)), repeats=1)
    encoded, paints = found[-1], [dabs(scene, chairs, count) for count in range(1, strokes + 1)]

    def stroke(labels):
        return clock(lambda: method.segment(encoded, method.learn([(encoded, labels)])))

    support = method.learn([(method.encode(other.path), dabs(other, other_chairs, 5))])
    return {
        "Read and encode": encoding,
        "Learn and segment after a stroke": cost_of(lambda: median(map(stroke, paints))),
        "Segment from another room": measure(lambda: method.segment(encoded, support), repeats=strokes),
    }


def rows(folder):
    ours = Ours()
    forest = runpy.run_path(str(YARDSTICK))["Forest"](1.0) if YARDSTICK.exists() else None
    for title, name in ROOMS.items():
        costs, theirs = main_job(ours, folder, name), main_job(forest, folder, name) if forest else {}
        for what, cost in costs.items():
            report(what, title, cost, "Random forest" if forest else "", theirs.get(what))
    _results(ours.model, folder)


def rows_without_bfloat16(folder):
    ours = Ours()
    for title, name in ROOMS.items():
        cost = measure(lambda name=name: ours.encode(folder / f"{name}.ply"), repeats=1)
        report("Read and encode, held to AVX2", title, cost)


def rows_beside_the_paper(folder):
    """Its full-size configuration, with seeded random weights: they take as long as trained ones."""
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "paper.safetensors")
        setting = Setting(**{k: v for k, v in settings.load("s3dis").items() if k in Setting.model_fields})
        PaperNetwork(setting, ["floor", "wall"], 1.0).save(path)
        methods = Ours(), Ours(path)
    for title, name in ROOMS.items():
        ours, theirs = (main_job(method, folder, name, strokes=2) for method in methods)
        for what in ("Read and encode", "Segment from another room"):
            report(what, title, ours[what], "The paper's model", theirs[what])


def _results(model, folder):
    title, name = [*ROOMS.items()][-1]
    scene, chairs = load(folder, name)
    encoded = model.encode(scene)
    examples = [(encoded, dabs(scene, chairs, 5))]
    found = model.segment(encoded, model.learn(examples))
    results = {"labels": found.labels, "confidence": found.confidence, "sources": np.ones(len(scene))}
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "chairs.fspcs")
        for what, work in {
            "Find objects": lambda: coseg.find_objects(encoded, found.labels, found.confidence),
            "Write a labelled PLY": lambda: coseg.write_scene(Path(scratch, "out.ply"), scene, **results),
            "Save a class": lambda: coseg.save_classes(saved, model, examples),
            "Load a class": lambda: coseg.load_classes(saved, model),
        }.items():
            report(what, title, measure(work))


def rows_of_cached_rooms(folder):
    model = coseg.Segmenter(cache=coseg.EncodingCache(folder / "cache"))
    scene, chairs = load(folder, "other")

    def apply():
        support = model.learn([(model.encode(scene), dabs(scene, chairs, 6))])
        return [model.segment(model.encode(coseg.read_scene(path)), support).labels for path in paths]

    paths = list((folder / "many").iterdir())
    report("Apply a changed class", f"{MANY} cached rooms", cost_of(lambda: clock(apply)))
