"""The slow work, one job at a time in the background, always turning to what a user is waiting for."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar

from coseg import CosegError
from fspcs_app.errors import Refused

Result = TypeVar("Result")
Progress = Callable[[float, str], None]

logger = logging.getLogger(__name__)


class Priority(IntEnum):
    AHEAD = 0
    BATCH = 1
    PREVIEW = 2
    NOW = 3


@dataclass(eq=False)
class Job:
    title: str
    work: Callable[[Progress], object]
    priority: Priority
    asked: float = 0.0
    fraction: float = 0.0
    cancelled: bool = False
    error: CosegError | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Pending(Exception):
    """The answer needs a job that has not ended. Ask again later."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.title)
        self.job = job


class _Interrupted(Exception):
    pass


def patiently(ask: Callable[[], Result]) -> Result:
    """Ask until the jobs that the answer needs have run."""
    while True:
        try:
            return ask()
        except Pending as pending:
            pending.job.ended.wait()


class Jobs:
    """Jobs by key. A job leaves its result where the asker will look; a failed one keeps its error."""

    def __init__(self, give_way: Callable[[], None]) -> None:
        """`give_way` is called between a job's steps, and may block to free the processor."""
        self.running: Job | None = None
        self._give_way = give_way
        self._jobs: dict[Hashable, Job] = {}
        self._changed = threading.Condition()
        threading.Thread(target=self._serve, name="jobs", daemon=True).start()

    def need(
        self, key: Hashable, title: str, priority: Priority, work: Callable[[Progress], object]
    ) -> Pending:
        """Queue the work unless it is queued, and return what the asker should raise."""
        with self._changed:
            job = self._jobs.setdefault(key, Job(title, work, priority))
            if job.error:
                raise job.error.with_traceback(None)
            job.priority, job.asked, job.cancelled = max(job.priority, priority), time.monotonic(), False
            self._changed.notify()
            return Pending(job)

    def cancel(self, priority: Priority) -> None:
        with self._changed:
            for job in self._jobs.values():
                job.cancelled |= job.priority == priority
            self._changed.notify()

    def forget_failures(self) -> None:
        with self._changed:
            self._jobs = {key: job for key, job in self._jobs.items() if not job.error}

    def _waiting(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.error]

    def _serve(self) -> None:
        while True:
            with self._changed:
                self.running = None
                self._changed.wait_for(self._waiting)
                job = max(self._waiting(), key=lambda job: (job.cancelled, job.priority, job.asked))
                self.running = job
            # Torch's pool of threads ends with the thread that used it. While it lives, strokes are slower.
            worker = threading.Thread(target=self._run, args=(job,), name="job", daemon=True)
            worker.start()
            worker.join()

    def _run(self, job: Job) -> None:
        def progress(fraction: float, _stage: str) -> None:
            job.fraction = fraction
            self._give_way()
            with self._changed:
                if job.cancelled or any(other.priority > job.priority for other in self._waiting()):
                    raise _Interrupted

        try:
            progress(0, "")
            job.work(progress)
        except _Interrupted:
            job.fraction = 0
            if not job.cancelled:
                return  # It runs again after the more urgent job.
        except CosegError as error:
            job.error = error
        except Exception as error:
            logger.exception("%s failed", job.title)
            job.error = Refused(f"{job.title} failed: {error}")
        with self._changed:
            if not job.error:
                self._jobs = {key: other for key, other in self._jobs.items() if other is not job}
        job.ended.set()
