"""A picture of a scene's geometric primitives: their points and boxes, coloured by prototype."""

import io

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from coseg import Scene
from coseg.detector.rooms import turned, wall_angle
from coseg.objects import Objects, box_corners
from fspcs_app.project.classes import PALETTE

_WIDTH, _HEIGHT, _LEGEND, _MARGIN = 1400, 1000, 230, 20
_SUPERSAMPLING = 2
_MOST_POINTS = 60_000
_GREY = "#d4d4d4"
_EDGES = [(i + up, (i + 1) % 4 + up) for i in range(4) for up in (0, 4)] + [(i, i + 4) for i in range(4)]
# Right, up and towards the viewer, who looks down at 45 degrees, and along neither x nor y.
_VIEW = np.array([[0.906, 0.423, 0], [-0.299, 0.641, 0.707], [0.299, -0.641, 0.707]])


def picture(scene: Scene, primitives: Objects) -> bytes:
    """A PNG. As many prototypes as there are colours are drawn: those with the most clusters."""
    classes, counts = np.unique(primitives.classes, return_counts=True)
    ranked = np.argsort(-counts, kind="stable")
    colors = dict(zip(classes[ranked].tolist(), PALETTE, strict=False))

    rows = np.random.default_rng(0).permutation(np.flatnonzero(scene.valid))[:_MOST_POINTS]
    view = turned(_VIEW, wall_angle(scene.points[rows]))  # so that no wall is seen edge on
    seen, labels = scene.points[rows] @ view.T, np.append(primitives.classes, 0)[primitives.places()[rows]]
    low, high = np.percentile(seen[:, :2], [0.1, 99.9], axis=0)
    room = np.array([_WIDTH - _LEGEND, _HEIGHT])
    scale = _SUPERSAMPLING * min((room - 2 * _MARGIN) / np.maximum(high - low, 1e-6))

    def pixels(viewed: np.ndarray) -> np.ndarray:
        return (viewed[..., :2] - (low + high) / 2) * (scale, -scale) + _SUPERSAMPLING * room / 2

    image = Image.new("RGB", (_SUPERSAMPLING * _WIDTH, _SUPERSAMPLING * _HEIGHT), "white")
    pen, coloured = ImageDraw.Draw(image), np.isin(labels, list(colors))
    # Grey points go underneath, so that no wall hides a primitive.
    order = np.lexsort((seen[:, 2], coloured))
    for place, label in zip(pixels(seen[order]).tolist(), labels[order].tolist(), strict=True):
        pen.circle(place, 4 if label in colors else 2, colors.get(label, _GREY))
    for corners, label in zip(
        pixels(box_corners(primitives.boxes) @ view.T), primitives.classes, strict=True
    ):
        if label in colors:
            darker = tuple(round(0.7 * channel) for channel in ImageColor.getrgb(colors[label]))
            for edge in _EDGES:
                pen.line(corners[list(edge)].ravel().tolist(), darker, _SUPERSAMPLING)

    image = image.reduce(_SUPERSAMPLING)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(16)
    pen.rectangle((_WIDTH - _LEGEND, 0, _WIDTH, _HEIGHT), "white")
    for line, ((label, color), count) in enumerate(zip(colors.items(), counts[ranked], strict=False)):
        x, y = _WIDTH - _LEGEND + _MARGIN, 2 * _MARGIN + 28 * line
        pen.circle((x, y), 8, color)
        pen.text((x + 18, y), f"prototype {label - 1} ({count})", "black", font, anchor="lm")
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
