"""Write labelled copies of scans whose labels are kept apart, for `fspcs prepare scenes`.

    python benchmarks/label_rooms.py ../shared/scans/rooms build/rooms

Beside each NAME.ply, NAME.truth.npz has `label` (-1 not scored, 0 other, k for `names[k - 1]`).
"""

from pathlib import Path

import numpy as np
import typer

import coseg
from fspcs_training.prepared import require_empty


def main(scans: Path, out: Path) -> None:
    require_empty(out)
    for path in sorted(scans.glob("*.ply")):
        scene, truth = coseg.read_scene(path), np.load(path.with_suffix(".truth.npz"))
        coseg.write_scene(
            out / path.name,
            scene,
            labels=truth["label"],
            confidence=np.ones(len(scene)),
            sources=np.full(len(scene), coseg.Source.IMPORTED),
            names=dict(enumerate(truth["names"].tolist(), 1)),
        )


if __name__ == "__main__":
    typer.run(main)
