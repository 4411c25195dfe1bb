"""What the viewer must know of a scene's shape, measured once when the scene is added."""

from __future__ import annotations

import numpy as np
from pydantic import BaseModel

import coseg
from coseg.scene import RGB
from fspcs_app.project.widths import typical_width

SAMPLE_SIZE = 20_000


class Facts(BaseModel, frozen=True):
    """Lengths are in metres, in the frame of `scene.points`."""

    low: tuple[float, float, float]
    high: tuple[float, float, float]
    """The box round the scene, less stray points, which must not decide where the camera goes."""
    spacing: float
    """How wide a point must be drawn for surfaces to look closed."""
    ceiling: float | None
    """The height at which to slice a closed room open."""
    label_fields: tuple[str, ...] = ()
    """The fields that could be imported as labels, the likeliest first; none if no field is likely."""
    working_hash: str = ""
    frame: str = ""
    remarks: tuple[str, ...] = ()
    units: str | None = None
    up: str | None = None
    """The units and the up axis where a user has given them."""

    @classmethod
    def of(cls, scene: coseg.Scene) -> Facts:
        rows = np.flatnonzero(scene.valid)
        chosen = np.random.default_rng(0).choice(rows, min(len(rows), SAMPLE_SIZE), replace=False)
        sample = scene.points[chosen]
        low, high = np.percentile(sample, [0.1, 99.9], axis=0)
        return cls(
            low=low.tolist(),
            high=high.tolist(),
            spacing=typical_width(sample, len(rows)),
            ceiling=_ceiling(sample, low, high),
            label_fields=_label_fields(scene),
            working_hash=scene.working_hash,
            frame=str(scene.frame),
            remarks=scene.remarks,
            units=scene.frame.units if scene.frame.units_from == "given" else None,
            up=scene.frame.up if scene.frame.up_from == "given" else None,
        )


def _ceiling(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> float | None:
    """Just under a level, above head height, that covers much of the ground plan."""
    size = np.maximum(high - low, 1e-6)
    cells = np.clip((points[:, :2] - low[:2]) / size[:2] * 32, 0, 31).astype(int) @ [32, 1]
    level = max(low[2] + 1.8, high[2] - 0.35)
    above = points[:, 2] > level
    # Walls reach that high too, but only along the edge of the plan.
    if len(np.unique(cells[above])) < 0.33 * len(np.unique(cells)):
        return None
    return float(level)


def _label_fields(scene: coseg.Scene) -> tuple[str, ...]:
    try:
        found = coseg.read_labels(scene)
    except coseg.CosegError:
        return ()  # A field that holds no usable labels is no reason to refuse the points.
    if found is None or not (found.labels > 0).any():
        return ()
    whole = [name.lower() for name, values in scene.columns.items() if values.dtype.kind in "iu"]
    return tuple(dict.fromkeys([found.field, *(name for name in whole if name not in RGB)]))
