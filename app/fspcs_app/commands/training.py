"""`fspcs train` and `fspcs evaluate`. The prepared data says which task they are about."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import coseg
from fspcs_app.commands import console
from fspcs_app.commands.options import Device, Model, Out, Overrides
from fspcs_assets import DEFAULT_WEIGHTS

Data = Annotated[Path, Option(metavar="DIR", help="A folder made by fspcs prepare.")]
Fold = Annotated[int | None, Option(metavar="N", help="The fold whose classes are novel.")]
Ways = Annotated[int | None, Option(metavar="N", help="Classes in an episode.")]
Shots = Annotated[int | None, Option(metavar="K", help="Examples of each class.")]
Sampling = Annotated[
    str | None, Option(metavar="uniform|biased", help="biased is the older protocol, which leaks the answer.")
]
Points = Annotated[int | None, Option(metavar="N", help="The most points in a block: 20480, 2048 or others.")]


def train(
    config: Annotated[str, Argument(metavar="NAME|FILE", help="A ready configuration, or a .toml file.")],
    data: Data,
    out: Out,
    fold: Fold = None,
    ways: Ways = None,
    shots: Shots = None,
    sampling: Sampling = None,
    points: Points = None,
    overrides: Overrides = None,
    device: Device = None,
) -> None:
    """Train a model. Run the same command again to go on after a stop.

    Example: fspcs train s3dis --data data/s3dis --fold 0 --out runs/s3dis-0
    """
    from fspcs_training import prepared, settings

    given = _given(fold=fold, ways=ways, shots=shots, sampling=sampling, points=points)
    values = settings.overridden(settings.load(config) | given, overrides or [])
    with training_extra():
        for line in prepared.task_of(data).train(values, data, out, device):
            console.say(line)


def evaluate(
    data: Data,
    out: Out,
    model: Model = None,
    fold: Fold = None,
    ways: Ways = None,
    shots: Shots = None,
    sampling: Sampling = None,
    points: Points = None,
    episodes: Annotated[
        int | None, Option(metavar="N", help="For each choice of classes; by default as in the paper.")
    ] = None,
    overrides: Overrides = None,
    device: Device = None,
) -> None:
    """Score a model on novel classes, by default in the setting that it was trained for.

    Example: fspcs evaluate --model run/episodes/best.safetensors --data data/s3dis --out results
    """
    from fspcs_training import prepared, settings

    given = _given(fold=fold, ways=ways, shots=shots, sampling=sampling, points=points, episodes=episodes)
    values = settings.overridden(given, overrides or [])
    with training_extra():
        for line in prepared.task_of(data).evaluate(values, model or DEFAULT_WEIGHTS, data, out, device):
            console.say(line)


@contextmanager
def training_extra() -> Iterator[None]:
    """Turn a library that cannot be imported into one line with the remedy."""
    try:
        yield
    except ImportError as error:
        raise coseg.CosegError(f"{error}. Install it with: pip install open3d tensorboard") from error


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}
