"""Running a batch, here or on a cluster, and reporting as it goes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import coseg
from fspcs_app.commands import cluster, console
from fspcs_app.commands.batch import Batch, Job
from fspcs_app.commands.naming import plan_outputs
from fspcs_app.commands.settings import Settings

_MOST_ROWS_TO_OVERLAP = 10_000_000  # two larger scenes might not fit in memory


def run_batch(kind: type[Batch], settings: Settings) -> None:
    if settings.workers and not settings.ray:
        raise coseg.CosegError("--workers needs --ray. Add it, or leave both out.")
    outputs = plan_outputs(settings.scenes, settings.out, kind.EXPORT)
    batch = kind(settings, list(outputs))  # also for a cluster, so that a bad support is reported at once
    with console.following(kind.VERB, len(outputs)) as tally:
        if settings.ray:
            for outcome in cluster.process_all(kind, settings, outputs, settings.ray):
                tally.add(outcome)
        else:
            _overlap(batch, outputs, tally)


def _overlap(batch: Batch, outputs: dict[Path, Path], tally: console.Tally) -> None:
    """While the model works on a scene, the next is read and the last written: three in memory at most.

    The model has this thread, where Ctrl-C arrives. A file that is being written then is finished first.
    """
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        readings = (reader.submit(batch.read, path, output) for path, output in outputs.items())
        reading, writing = next(readings, None), writer.submit(lambda: None)
        while reading:
            job = reading.result()
            if isinstance(job, Job) and len(job.scene) > _MOST_ROWS_TO_OVERLAP:
                writing.result()
                tally.add(batch.label(job, tally.report)())
                del job, reading
                reading = next(readings, None)
                continue
            reading = next(readings, None)
            finish = batch.label(job, tally.report)
            writing.result()
            writing = writer.submit(lambda finish: tally.add(finish()), finish)
        writing.result()
