"""The `fspcs detect` command."""

from typing import Annotated

from typer import Option

import coseg
from fspcs_app.commands import options
from fspcs_app.commands.naming import plan_outputs
from fspcs_app.commands.object_batch import DetectSettings, batch_for
from fspcs_app.commands.running import run_batch


def detect(
    scenes: options.Scenes,
    out: options.Out,
    support: options.Supports = None,
    classes: options.Classes = None,
    model: options.Model = None,
    only: Annotated[
        list[str] | None, Option(metavar="CLASS", help="Keep this class's objects alone. Repeat for more.")
    ] = None,
    min_score: Annotated[
        float | None,
        Option(
            metavar="S", min=0, max=1, help="Drop objects below this; by default 0, or 0.5 for a detector."
        ),
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Also write the boxes as <stem>.boxes.csv.")] = False,
    points: Annotated[
        bool, Option("--points", help="Also write each scene with its labels and instance ids.")
    ] = False,
    unlabelled: options.Unlabelled = -1,
    label_field: options.LabelField = None,
    units: options.Units = None,
    up: options.Up = None,
    columns: options.Columns = None,
    redo: options.Redo = False,
    ray: options.Ray = None,
    workers: options.Workers = None,
    image_model: options.ImageModel = None,
    quality: options.Quality = None,
    device: options.Device = None,
) -> None:
    """Find each object of the painted classes, and write its box to <stem>.json for labelCloud.

    A detector given as --model needs no support.

    Example: fspcs detect --support painted.ply --out boxes scans/
    """
    outputs = plan_outputs(scenes, out, "labelcloud")
    settings = DetectSettings(
        coseg.find_scenes(support or []),
        classes,
        list(outputs),
        unlabelled=unlabelled,
        label_field=label_field,
        units=units,
        up=up,
        columns=options.split_names(columns),
        model=model,
        image_model=image_model,
        quality=quality,
        device=device,
        redo=redo,
        only=tuple(only or ()),
        min_score=min_score,
        csv=csv,
        points=points,
    )
    run_batch(batch_for(model), settings, outputs, ray, workers)
