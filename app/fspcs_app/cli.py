"""The `fspcs` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import coseg
from fspcs_app.commands import cluster, console, detector, prepare, training
from fspcs_app.commands.batch import Batch, Outcome, Settings
from fspcs_app.commands.detect import detect
from fspcs_app.commands.export import export as export_one
from fspcs_app.commands.finetune import finetune
from fspcs_app.commands.info import as_lines, describe
from fspcs_app.commands.naming import Inputs, plan_outputs
from fspcs_app.commands.options import (
    Classes,
    Columns,
    Device,
    ImageModel,
    LabelField,
    Model,
    Out,
    Quality,
    Ray,
    Redo,
    Scenes,
    Supports,
    Units,
    Unlabelled,
    Up,
    Workers,
    split_names,
)
from fspcs_app.commands.running import run_batch

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def commands() -> None:
    """Few-shot segmentation of point clouds. To paint, run fspcs-annotate."""


@app.command()
def segment(
    scenes: Scenes,
    out: Out,
    support: Supports = None,
    classes: Classes = None,
    unlabelled: Unlabelled = -1,
    label_field: LabelField = None,
    units: Units = None,
    up: Up = None,
    columns: Columns = None,
    redo: Redo = False,
    ray: Ray = None,
    workers: Workers = None,
    model: Model = None,
    image_model: ImageModel = None,
    quality: Quality = None,
    device: Device = None,
) -> None:
    """Find the painted classes in every scene, and write a labelled copy of each.

    Example: fspcs segment --support painted.ply --out labelled scans/
    """
    outputs = plan_outputs(scenes, out)
    settings = Settings(
        coseg.find_scenes(support or []),
        classes,
        list(outputs),
        unlabelled=unlabelled,
        label_field=label_field,
        units=units,
        up=up,
        columns=split_names(columns),
        model=model,
        image_model=image_model,
        quality=quality,
        device=device,
        redo=redo,
    )
    run_batch(Batch, settings, outputs, ray, workers)


app.command()(detect)


@app.command()
def export(
    scenes: Scenes,
    out: Out,
    to: Annotated[
        str, typer.Option("--format", metavar="NAME", help=f"One of {', '.join(coseg.EXPORTS)}.")
    ] = "ply",
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .label, .txt or .npy with one scene's labels.")
    ] = None,
    label_field: LabelField = None,
    unlabelled: Unlabelled = -1,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="CLASS=N", help="Renumber a class. Repeat for more.")
    ] = None,
    predictions: Annotated[bool, typer.Option(help="Whether predicted labels are exported too.")] = True,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier exports.")] = False,
    units: Units = None,
    up: Up = None,
    columns: Columns = None,
) -> None:
    """Write labelled scenes as other programs expect them, each with its class table.

    Example: fspcs export --format pointcept --out dataset/train labelled/
    """
    coseg.Frame().updated("given", units, up)
    outputs = plan_outputs(scenes, out, to)
    if labels and len(outputs) > 1:
        raise coseg.CosegError(
            f"{labels}: holds the labels of one scene, not of {len(outputs)}. Give one scene."
        )
    inputs = Inputs(list(outputs))

    def one(path: Path) -> Outcome:
        try:
            inputs.protect(outputs[path])
            scene = coseg.read_scene(path, units=units, up=up, columns=split_names(columns))
            scene = coseg.with_label_file(scene, labels) if labels else scene
            found = coseg.read_labels(scene, unlabelled, field=label_field, predicted=predictions)
            return Outcome("written", export_one(scene, found, outputs[path], to, ids or [], overwrite))
        except coseg.CosegError as error:
            return Outcome("failed", str(error))

    console.follow("Exported", len(outputs), lambda report: map(one, outputs))


@app.command()
def info(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A scene.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    units: Units = None,
    up: Up = None,
    columns: Columns = None,
) -> None:
    """Show a scene's rows, fields, extent and labels, and what is guessed about it."""
    scene = coseg.read_scene(file, units=units, up=up, columns=split_names(columns))
    for line in json.dumps(describe(scene), indent=2).splitlines() if as_json else as_lines(scene):
        console.say(line)


app.add_typer(prepare.app, name="prepare")
app.command()(training.train)
app.command()(training.evaluate)
app.command()(finetune)
app.command()(detector.primitives)
prepare.app.command()(detector.fs_scannet)
prepare.app.command()(detector.fs_sunrgbd)
prepare.app.command()(detector.fs_generated)


def _with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare --ray gets one here."""
    following = [*arguments[1:], ""]
    return [
        f"--ray={cluster.LOCAL}" if word == "--ray" and not cluster.is_address(after) else word
        for word, after in zip(arguments, following, strict=False)
    ]


def main() -> None:
    try:
        app(_with_ray_address(sys.argv[1:]))
    except coseg.CosegError as error:
        console.complain(str(error))
        sys.exit(1)
