"""`score.py`, which lies two folders above a set of scans, for weights of our choice."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import coseg


class Yardstick:
    """The scans of a folder, each with its truth, and the script's functions as `script`."""

    def __init__(self, folder: Path):
        self.script = script = SimpleNamespace(
            **runpy.run_path(str(folder.resolve().parents[1] / "score.py"))
        )
        self.scans = []
        for path in sorted(folder.glob("*.ply")):
            truth, points = np.load(path.with_suffix(".truth.npz")), script.read_columns(path)[0]
            self.scans.append(script.Scan(path, points, truth["label"].astype(int), script.KDTree(points)))
        self.names = truth["names"].tolist()
        self.unit = 10.0 if "ground" in self.names else 1.0

    def method(self, model: coseg.Segmenter):
        product = self.script.Product(self.unit)
        product.model = model
        return product

    def score(self, model: coseg.Segmenter) -> dict:
        return self.script.score(self.method(model), self.scans, self.names, self.unit, quick=False)
