"""The options of the commands that run a batch. They are all that a worker needs to do its share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from typer import Option

from fspcs_app.commands import options


@dataclass(frozen=True)
class Settings:
    scenes: options.Scenes
    out: options.Out
    support: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A scene with labels. Repeat for more.")
    ] = None
    classes: Annotated[Path | None, Option(metavar="FILE", help="Classes saved from the app.")] = None
    unlabelled: options.Unlabelled = -1
    label_field: options.LabelField = None
    units: options.Units = None
    up: options.Up = None
    columns: options.Columns = None
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Keep encodings here, so that another support takes seconds.")
    ] = None
    redo: Annotated[bool, Option("--redo", help="Do also the scenes that are already done.")] = False
    ray: Annotated[
        str | None,
        Option(
            metavar="[ADDRESS]", help="Use Ray: HOST:PORT or auto for a cluster, or alone for this machine."
        ),
    ] = None
    workers: Annotated[
        int | None, Option(metavar="N", min=1, help="Ray workers; by default one per GPU, or per 4 cores.")
    ] = None
    model: options.Model = None
    image_model: options.ImageModel = None
    quality: options.Quality = None
    device: options.Device = None


@dataclass(frozen=True)
class DetectSettings(Settings):
    only: Annotated[
        list[str] | None, Option(metavar="CLASS", help="Keep this class's objects alone. Repeat for more.")
    ] = None
    min_score: Annotated[
        float | None,
        Option(
            metavar="S", min=0, max=1, help="Drop objects below this; by default 0, or 0.5 for a detector."
        ),
    ] = None
    csv: Annotated[bool, Option("--csv", help="Also write the boxes as <stem>.boxes.csv.")] = False
    points: Annotated[
        bool, Option("--points", help="Also write each scene with its labels and instance ids.")
    ] = False


def from_options(run: Callable[[Any], None]) -> Callable[..., None]:
    """A command with an option for each field of the `settings` that `run` takes."""
    kind = get_type_hints(run)["settings"]

    @wraps(run)
    def command(**values: Any) -> None:
        run(kind(**values))

    vars(command)["__signature__"] = inspect.signature(kind)
    command.__annotations__ = get_type_hints(kind, include_extras=True)
    return command
