"""The `fspcs-annotate` command."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import coseg
from fspcs_app.commands.options import Device, ImageModel, Model, Quality, Units, Up
from fspcs_app.imports import collector_paused

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

_INTERRUPTED = 130


@app.command()
def annotate(
    scenes: Annotated[
        list[Path] | None,
        Argument(metavar="SCENE | FOLDER", help="Point clouds to add to the project.", show_default=False),
    ] = None,
    demo: Annotated[bool, Option("--demo", help="Open three generated rooms.")] = False,
    project: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where the work is kept; by default fspcs-project, or fspcs-demo."),
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="By default 7860, or the next free one.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    desktop: Annotated[bool, Option("--desktop", help="Open the app in a window of its own.")] = False,
    units: Units = None,
    up: Up = None,
    model: Model = None,
    image_model: ImageModel = None,
    quality: Quality = None,
    device: Device = None,
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Where encodings are kept; by default in the project.")
    ] = None,
    cache_gb: Annotated[float, Option(min=0, metavar="N", help="The most that they may take.")] = 5,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    logins: Annotated[
        Path | None, Option(metavar="FILE", help="For serving a team: one name:password a line.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which that team reaches the server.")
    ] = None,
) -> None:
    """Paint a class in one point cloud, and review where the model finds it in the others."""
    with collector_paused():  # Imported here so that --help waits for none of it.
        from fspcs_app import launch
        from fspcs_app.desktop import find_browser
        from fspcs_assets import DEMO_SCENES

    if model and not model.is_file():  # The model loads in the background, long after the app is up.
        raise coseg.FileError(f"{model}: there is no such file of weights. Check the path.")
    folder = project or Path("fspcs-demo" if demo else "fspcs-project")
    access = launch.access_for(host, logins, allow_host or [])
    window = find_browser() if desktop else None
    files = launch.find_files([*(DEMO_SCENES if demo else []), *(scenes or [])])
    listener = launch.listen(host, port)

    @collector_paused()
    def open_model() -> "coseg.Segmenter":
        encodings = coseg.EncodingCache(cache or folder / "cache", max_bytes=int(cache_gb * 1e9))
        return coseg.Segmenter(
            model, image_model=image_model, quality=quality, device=device, cache=encodings
        )

    workspace = launch.open_workspace(
        folder, files, open_model, demo=demo, shared=bool(access.logins), units=units, up=up
    )
    launch.serve(workspace, access, listener, window=window, browser=not no_browser)


def main(arguments: list[str] | None = None) -> None:
    status = 0
    try:
        app(arguments)
    except coseg.CosegError as error:
        print(error, file=sys.stderr)
        status = 1
    except SystemExit as stop:
        status = int(stop.code or 0)
    if status == _INTERRUPTED:
        print("Stopped before the app was up.", file=sys.stderr)
    # Every edit is on the disk already. An ordinary exit would wait for the model, or abort inside it.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
