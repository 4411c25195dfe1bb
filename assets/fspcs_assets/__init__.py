"""Files that ship with fspcs: the default weights and three generated rooms."""

from pathlib import Path

import numpy as np

_HERE = Path(__file__).parent

DEFAULT_WEIGHTS = _HERE / "weights" / "default.safetensors"
DEMO_SCENES = sorted((_HERE / "demo").glob("*.ply"))


def demo_truth(path: Path) -> tuple[np.ndarray, list[str]]:
    """The generator's labels for a demo room: (N,) kind per row, and the kinds' names."""
    with np.load(path.with_suffix(".kinds.npz")) as truth:
        return truth["kind"], truth["names"].tolist()
