"""An episode as one picture: for each class its supports, its query, the truth and the prediction."""

import io
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from coseg.pointops import knn
from fspcs_training.segmentation.episodes import Drawn, Sample, numbered

_WIDTH, _HEIGHT, _TITLE = 260, 340, 26
_VIEWS = [Rotation.from_euler("zx", [35 + 90 * turn, -65], degrees=True) for turn in range(4)]
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_TINTS = np.array([[213, 94, 0], [0, 114, 178], [0, 158, 115], [204, 121, 167], [230, 159, 0]])


def picture(drawn: Drawn, found: np.ndarray, names: Mapping[int, str]) -> bytes:
    """A PNG. `found` has the predicted place among the classes for every point of the queries."""
    answers = np.split(found, np.cumsum([len(query.labels) for query in drawn.queries])[:-1])
    sheet = Image.new("RGB", (_WIDTH * (len(drawn.supports[0]) + 3), _HEIGHT * len(answers)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for way, (key, query) in enumerate(zip(drawn.classes, drawn.queries, strict=True)):
        panels = [(f"Support: {names[key]}", s, (s.labels == key) * (way + 1)) for s in drawn.supports[way]]
        panels += [
            ("Query", query, None),
            ("Truth", query, numbered(query.labels, drawn.classes)),
            ("Prediction", query, answers[way]),
        ]
        for column, (title, sample, places) in enumerate(panels):
            sheet.paste(_panel(sample, key, places), (column * _WIDTH, way * _HEIGHT))
            pen.text((column * _WIDTH + 10, way * _HEIGHT + 6), title, "black", font)
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return file.getvalue()


def _panel(sample: Sample, key: int, places: np.ndarray | None) -> Image.Image:
    """The block from the side that class `key` is on: in its own colours, or grey with classes tinted."""
    centred = sample.inputs[:, 3:] - sample.inputs[:, 3:].mean(axis=0)
    side = centred[sample.labels == key].sum(axis=0)
    view = max(_VIEWS, key=lambda view: view.apply(side)[2])
    points, colors = view.apply(centred), 255 * sample.inputs[:, :3]
    if places is not None:
        light = colors.mean(axis=1, keepdims=True)
        colors = np.where(
            places[:, None] > 0, _TINTS[(places - 1) % 5] * (0.7 + light / 850), 150 + light / 3
        )
    low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
    scale = 0.9 * min(np.array([_WIDTH, _HEIGHT - _TITLE]) / np.maximum(high - low, 1e-6))
    pixels = (points[:, :2] - (low + high) / 2) * (scale, -scale) + (_WIDTH / 2, (_HEIGHT + _TITLE) / 2)
    radius = np.clip(0.5 * scale * np.median(knn(points, points, 5)[0][:, 4]), 1, 6)
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    for row in np.argsort(points[:, 2]):
        pen.ellipse([*(pixels[row] - radius), *(pixels[row] + radius)], tuple(colors[row].astype(int)))
    return image
