"""The `fspcs` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

import coseg
from fspcs_app.batch import Batch, plan_outputs

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def commands() -> None:
    """Few-shot segmentation of point clouds. To paint, run fspcs-annotate."""


@app.command()
def segment(
    scenes: Annotated[list[Path], typer.Argument(metavar="SCENE...", help="PLY files, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write labelled copies to.")],
    support: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A scene with a label or scalar_label field. Repeat for more."),
    ] = None,
    classes: Annotated[Path | None, typer.Option(metavar="FILE", help="Classes saved from the app.")] = None,
    unlabelled: Annotated[int, typer.Option(metavar="N", help="The label that means not annotated.")] = -1,
    image_model: Annotated[
        str | None,
        typer.Option(metavar="NAME|FOLDER", help="The image model; by default facebook/dinov2-base."),
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="cpu or cuda; by default the faster.")
    ] = None,
) -> None:
    """Find the painted classes in every scene.

    Example: fspcs segment --support painted.ply --out labelled scans/
    """
    supports = coseg.find_scenes(support or [])
    if not supports and not classes:
        raise coseg.CosegError(
            "There is nothing to learn from. Give --support painted.ply or --classes FILE."
        )
    outputs = plan_outputs(scenes, out)
    batch = Batch(
        supports, classes, list(outputs), unlabelled=unlabelled, image_model=image_model, device=device
    )

    console, failed = Console(stderr=True), 0
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=len(outputs))
        for done, (path, output) in enumerate(outputs.items()):

            def report(fraction: float, stage: str, done: int = done) -> None:
                bar.update(task, completed=done + fraction, description=stage)

            try:
                scene = batch.open(path, output)
            except coseg.CosegError as error:
                failed += _complain(error)
                continue
            batch.learn(lambda fraction, stage: report(0, stage))  # a fault here would stop every scene
            try:
                print(batch.segment(scene, output, report), flush=True)
            except coseg.CosegError as error:
                failed += _complain(error)
    if failed:
        if len(outputs) > 1:
            print(f"Segmented {len(outputs) - failed} of {len(outputs)} scenes.")
        raise typer.Exit(1)


def _complain(error: coseg.CosegError) -> int:
    print(f"fspcs: {error}", file=sys.stderr)
    return 1


def main() -> None:
    try:
        app()
    except coseg.CosegError as error:
        sys.exit(_complain(error))
