"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, CallbackParam, Option

import coseg


def _known(parameter: CallbackParam, value: str | None) -> str | None:
    """A misspelling is reported once, not for each scene."""
    coseg.Frame().updated("given", **{str(parameter.name): value})
    return value


Scenes = Annotated[list[Path], Argument(metavar="SCENE", help="Point clouds, meshes, or folders of them.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Units = Annotated[
    str | None,
    Option(metavar="|".join(coseg.UNITS), callback=_known, help="By default from the file, or guessed."),
]
Up = Annotated[
    str | None,
    Option(metavar="|".join(coseg.UP_AXES), callback=_known, help="The axis that points up; likewise."),
]
Columns = Annotated[
    str | None,
    Option(metavar="NAMES", help="The columns of text, NumPy and .bin files, such as x,y,z,r,g,b."),
]
Unlabelled = Annotated[int, Option(metavar="N", help="The label that means not annotated.")]
LabelField = Annotated[
    str | None, Option(metavar="NAME", help="The field to take labels from, such as classification.")
]
Model = Annotated[Path | None, Option(metavar="FILE", help="Trained weights; by default those that ship.")]
ImageModel = Annotated[
    str | None, Option(metavar="NAME|FOLDER", help="The image model; by default facebook/dinov2-base.")
]
Quality = Annotated[
    Literal["standard", "high"] | None, Option(help="high looks at more views, and is the default on a GPU.")
]
Device = Annotated[
    str | None, Option(metavar="NAME", help="cpu, cuda or cuda:N; by default CUDA if present.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting. Repeat for more.")
]


def split_names(text: str | None) -> list[str] | None:
    return [name.strip() for name in text.split(",")] if text else None
