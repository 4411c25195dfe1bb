"""The `fspcs` command."""

import sys

import typer

import coseg
from fspcs_app.commands import cluster, console, detector, export, finetune, info, prepare, segment, training

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def commands() -> None:
    """Few-shot segmentation of point clouds. To paint, run fspcs-annotate."""


app.command()(segment.segment)
app.command()(segment.detect)
app.command()(export.export)
app.command()(info.info)
app.add_typer(prepare.app, name="prepare")
app.command()(training.train)
app.command()(training.evaluate)
app.command()(finetune.finetune)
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
