"""A small plan of a scene, with labels solid and proposals striped, as in the viewer."""

import io

import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

from fspcs_app.project import Project
from fspcs_app.project.facts import Facts
from fspcs_app.project.marks import LABEL

WIDTH, HEIGHT = 360, 240


def thumbnail(project: Project, scene: int) -> bytes:
    """A PNG that is transparent where there are no points."""
    loaded, facts = project.catalog.load(scene), project.catalog[scene].facts
    rows = _top_rows(loaded.points, facts)
    height = (loaded.points[rows, 2] - facts.low[2]) / max(facts.high[2] - facts.low[2], 1e-6)
    grey = 110 + 130 * np.nan_to_num(height).clip(0, 1)[..., None].repeat(3, axis=2)
    image = grey if loaded.colors is None else loaded.colors[rows].astype(float)

    labels, proposals = project.history.marks(scene)[LABEL][rows], project.proposals.latest(scene)
    stripes = np.add.outer(np.arange(HEIGHT), np.arange(WIDTH)) % 6 < 3
    for class_id, known in project.history.classes.items():
        tint = 0.9 * (labels == class_id)
        if proposals is not None:
            tint += ((proposals[rows] == class_id) & (labels == 0)) * np.where(stripes, 0.9, 0.35)
        image += tint[..., None] * (np.array(ImageColor.getrgb(known.color)) - image)

    file = io.BytesIO()
    Image.fromarray(np.dstack([image, 255 * (rows >= 0)]).astype(np.uint8)).save(file, "PNG")
    return file.getvalue()


def _top_rows(points: np.ndarray, facts: Facts) -> np.ndarray:
    """(HEIGHT, WIDTH): the highest row under the ceiling at each pixel, -1 where there is none."""
    low, high = np.array(facts.low[:2]), np.array(facts.high[:2])
    scale = 0.92 * min((WIDTH, HEIGHT) / np.maximum(high - low, 1e-6))
    pixels = (points[:, :2] - (low + high) / 2) * (scale, -scale) + (WIDTH / 2, HEIGHT / 2)
    top = np.inf if facts.ceiling is None else facts.ceiling
    rows = np.flatnonzero(((pixels >= 0) & (pixels < (WIDTH, HEIGHT))).all(axis=1) & (points[:, 2] <= top))
    rows = rows[np.argsort(points[rows, 2])]
    ranks = np.full((HEIGHT, WIDTH), -1)
    x, y = pixels[rows].astype(int).T
    np.maximum.at(ranks, (y, x), np.arange(len(rows)))
    ranks = ndimage.maximum_filter(ranks, int(np.clip(np.ceil(1.2 * facts.spacing * scale), 2, 8)))
    return np.append(rows, -1)[ranks]
