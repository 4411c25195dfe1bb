"""The `fspcs finetune` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import coseg
from fspcs_app.commands import console, options


def finetune(
    source: Annotated[Path, Argument(metavar="PROJECT|FOLDER", help="A project, or labelled scenes.")],
    out: Annotated[Path, Option(metavar="FILE", help="The weights to write.")],
    steps: Annotated[int, Option(metavar="N", min=1, help="More may pay with many scenes.")] = 500,
    model: options.Model = None,
    unlabelled: options.Unlabelled = -1,
    label_field: options.LabelField = None,
    units: options.Units = None,
    up: options.Up = None,
    columns: options.Columns = None,
    image_model: options.ImageModel = None,
    quality: options.Quality = None,
    device: options.Device = None,
) -> None:
    """Adapt the default weights to finished scenes, and compare before and after on some held out.

    Example: fspcs finetune fspcs-project --out ours.safetensors
    """
    if out.exists():
        raise coseg.FileError(f"{out}: already exists. Give --out a new file.")
    if not out.absolute().parent.is_dir():
        raise coseg.FileError(f"{out.parent}: there is no such folder. Make it, or change --out.")
    from fspcs_app.commands.labelled import is_project, labelled_scenes
    from fspcs_training.default import finetuning

    scenes = labelled_scenes(
        source,
        unlabelled=unlabelled,
        label_field=label_field,
        units=units,
        up=up,
        columns=options.split_names(columns),
    )
    cache = coseg.EncodingCache(source / "cache", max_bytes=2**62) if is_project(source) else None
    segmenter = coseg.Segmenter(model, image_model=image_model, quality=quality, device=device, cache=cache)
    for line in finetuning.finetune(segmenter, scenes, out, steps):
        console.say(line)
