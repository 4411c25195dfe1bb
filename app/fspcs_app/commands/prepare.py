"""`fspcs prepare`: one subcommand for each source of labelled scenes."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fspcs_app.commands import console
from fspcs_app.commands.options import Columns, LabelField, Out, Units, Unlabelled, Up, split_names
from fspcs_app.commands.training import training_extra

if TYPE_CHECKING:
    from fspcs_training.datasets.labelled import LabelledScene

app = typer.Typer(
    help="Turn labelled scenes into data for fspcs train and evaluate.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Release = Annotated[Path, Argument(metavar="DIR", help="The unpacked release.")]
Folds = Annotated[
    list[str] | None,
    Option("--fold", metavar="CLASSES", help="A fold's novel classes, such as chair,door. Repeat for more."),
]


@app.command()
def s3dis(source: Release, out: Out, folds: Folds = None) -> None:
    """Cut S3DIS into the paper's blocks and folds."""
    from fspcs_training.datasets import s3dis

    _prepare(s3dis.scenes(source), out, folds, s3dis.FOLDS)


@app.command()
def scannet(source: Release, out: Out, folds: Folds = None) -> None:
    """Cut ScanNet v2 into the paper's blocks and folds."""
    from fspcs_training.datasets import scannet

    _prepare(scannet.scenes(source), out, folds, scannet.FOLDS)


@app.command()
def scenes(
    source: Annotated[Path, Argument(metavar="DIR", help="Labelled scenes, or an annotation project.")],
    out: Out,
    folds: Folds = None,
    block: Annotated[
        float, Option(metavar="METRES", min=0.001, help="A block's width. The network scales with it.")
    ] = 1.0,
    unlabelled: Unlabelled = -1,
    label_field: LabelField = None,
    units: Units = None,
    up: Up = None,
    columns: Columns = None,
) -> None:
    """Cut your own scenes, or a project's finished ones, into blocks."""
    from fspcs_app.commands.labelled import labelled_scenes

    found = labelled_scenes(
        source,
        unlabelled=unlabelled,
        label_field=label_field,
        units=units,
        up=up,
        columns=split_names(columns),
    )
    _prepare(found, out, folds, width=block)


@app.command()
def generated(
    out: Out, rooms: Annotated[int, Option(metavar="N", min=1, help="How many.")] = 60, folds: Folds = None
) -> None:
    """Generate furnished rooms, and cut them into blocks."""
    with training_extra():
        from fspcs_training.datasets import generated

        _prepare(generated.scenes(rooms), out, folds)


def _prepare(
    found: Iterable["LabelledScene"],
    out: Path,
    folds: list[str] | None,
    usual: Sequence[Sequence[str]] = (),
    width: float = 1.0,
) -> None:
    from fspcs_training.segmentation.blocks import prepare

    for line in prepare(found, out, [split_names(fold) or [] for fold in folds or []] or usual, width):
        console.say(line)
