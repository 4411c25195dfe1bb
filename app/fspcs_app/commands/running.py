"""Running a batch, here or on a cluster, and reporting as it goes."""

from collections.abc import Iterator
from pathlib import Path

import coseg
from fspcs_app.commands import cluster, console
from fspcs_app.commands.batch import Batch, Outcome, Report, Settings


def run_batch(
    kind: type[Batch], settings: Settings, outputs: dict[Path, Path], ray: str | None, workers: int | None
) -> None:
    coseg.Frame().updated("given", settings.units, settings.up)  # a misspelling is reported once
    if workers and not ray:
        raise coseg.CosegError("--workers needs --ray. Add it, or leave both out.")
    batch = kind(settings)

    def work(report: Report) -> Iterator[Outcome]:
        if ray:
            return cluster.process_all(kind, settings, outputs, ray, workers)
        return (batch.process(path, output, report) for path, output in outputs.items())

    console.follow(kind.VERB, len(outputs), work)
