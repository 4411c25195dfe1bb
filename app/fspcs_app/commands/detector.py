"""The commands of the trained box detector: its datasets for `fspcs prepare`, and `fspcs primitives`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import coseg
from coseg.io.atomic import atomic_write
from fspcs_app.commands import console
from fspcs_app.commands.options import Columns, Device, Out, Units, Up, split_names
from fspcs_app.commands.prepare import Release
from fspcs_app.commands.training import training_extra


def fs_scannet(
    source: Release,
    out: Out,
    validation: Annotated[
        Path, Option(metavar="FILE", help="The scans to hold out, one a line: ScanNet's scannetv2_val.txt.")
    ],
) -> None:
    """Take boxes from ScanNet v2, for the detector."""
    with training_extra():
        from fspcs_training.detection import scannet

        console.say(scannet.prepare(source, validation, out))


def fs_sunrgbd(source: Release, out: Out) -> None:
    """Take points and boxes from SUN RGB-D, for the detector."""
    with training_extra():
        from fspcs_training.detection import sunrgbd

        console.say(sunrgbd.prepare(source, out))


def fs_generated(
    out: Out,
    rooms: Annotated[int, Option(metavar="N", min=1, help="Rooms to train on.")] = 300,
    validation: Annotated[int, Option(metavar="N", min=0, help="Rooms to score on.")] = 100,
) -> None:
    """Generate rooms with boxes, for the detector."""
    with training_extra():
        from fspcs_training.detection import generated

        console.say(generated.prepare(out, rooms, validation))


def primitives(
    file: Annotated[Path, Argument(metavar="SCENE", help="A point cloud or a mesh.")],
    model: Annotated[Path, Option(metavar="FILE", help="A trained Prototypical VoteNet.")],
    out: Out,
    similarity: Annotated[
        float, Option(metavar="COSINE", min=0, max=1, help="The least that a point has with its prototype.")
    ] = 0.8,
    radius: Annotated[float, Option(metavar="METRES", min=0.001, max=1, help="DBSCAN's radius.")] = 0.15,
    min_points: Annotated[int, Option(metavar="N", min=1, help="DBSCAN's count of points.")] = 6,
    everywhere: Annotated[
        bool, Option("--everywhere", help="Look outside detected objects too, or at a cloud of one object.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier results.")] = False,
    units: Units = None,
    up: Up = None,
    columns: Columns = None,
    device: Device = None,
) -> None:
    """Draw the geometric primitives that a detector's bank of prototypes sees in a scene.

    Example: fspcs primitives --model runs/rooms/detector.safetensors --out pictures room.ply
    """
    from coseg.detector import Detector
    from coseg.detector.primitives import find_primitives
    from coseg.io.box_files import write_boxes
    from fspcs_app.outputs.primitives import picture

    drawing, boxes = (out / f"{file.stem}.primitives.{suffix}" for suffix in ("png", "json"))
    for path in (drawing, boxes):
        if path.exists() and not overwrite:
            raise coseg.FileError(f"{path}: exists. Add --overwrite, or change --out.")
    detector = Detector.load(model, device)
    scene = coseg.read_scene(file, units=units, up=up, columns=split_names(columns))
    found = find_primitives(
        detector, scene, similarity=similarity, radius=radius, fewest=min_points, everywhere=everywhere
    )
    names = {key: f"prototype {key - 1}" for key in found.classes.tolist()}
    write_boxes(boxes, scene, found, names=names)
    with atomic_write(drawing) as stream:
        stream.write(picture(scene, found))
    hint = "" if len(found) else " Lower --similarity, or add --everywhere."
    console.say(f"{drawing}: {len(found)} primitives of {len(names)} prototypes.{hint}")
