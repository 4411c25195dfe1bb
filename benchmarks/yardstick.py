"""`score.py` with its noise averaged out: `python benchmarks/yardstick.py ../shared/scans/rooms`.

Turning the scans about the vertical gives them other voxels, views and superpoints, and so another draw of
every figure. The script lies two folders above the scans.
"""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import typer
from scipy.spatial.transform import Rotation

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

    def method(self, model: coseg.Segmenter, degrees: float = 0):
        product = self.script.Product(self.unit)
        product.model = model
        if degrees:
            product.read = lambda path: turned(coseg.read_scene(path), degrees)
        return product

    def score(self, model: coseg.Segmenter, degrees: float = 0) -> dict:
        """The figures, less those by class."""
        figures = self.script.score(
            self.method(model, degrees), self.scans, self.names, self.unit, quick=False
        )
        return {name: value for name, value in figures.items() if name != "classes"}


def turned(scene: coseg.Scene, degrees: float) -> coseg.Scene:
    points = Rotation.from_euler("z", degrees, degrees=True).apply(scene.points)
    return coseg.Scene.from_arrays(points, scene.colors, scene.column("intensity"))


def main(folder: Path, turns: int = 4, quality: str = "standard"):
    stick, model, draws = Yardstick(folder), coseg.Segmenter(quality=quality), []
    for degrees in 77 * np.arange(1, turns + 1):
        figures = stick.score(model, degrees)
        draws.append(list(figures.values()))
        print(f"{degrees:4}°", *(f"{name} {value} " for name, value in figures.items()), flush=True)
    for title, values in (("mean", np.mean(draws, axis=0)), ("sd", np.std(draws, axis=0, ddof=turns > 1))):
        print(f"{title:5}", *(f"{name} {value:.1f} " for name, value in zip(figures, values, strict=True)))


if __name__ == "__main__":
    typer.run(main)
