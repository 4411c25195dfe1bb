"""Proposals for many scenes in the background. Starting again resumes where a run stopped."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from coseg import CosegError, ImageModelError
from fspcs_app.assist.assistant import Assistant, Untaught
from fspcs_app.assist.jobs import Priority, patiently
from fspcs_app.assist.lessons import Lesson
from fspcs_app.errors import NotSaved


@dataclass
class Run:
    """`state` is running, cancelled, finished or failed. `faults` has a line for each failure."""

    total: int
    ended: int = 0
    state: str = "running"
    faults: list[str] = field(default_factory=list)


class _Cancelled(Exception):
    pass


class Batch:
    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self.run: Run | None = None

    def start(self) -> None:
        """Segment each scene that is not done and whose proposals are missing or out of date."""
        project = self._assistant.project
        if not Lesson.of(project).classes:
            raise Untaught
        if self.run and self.run.state == "running":
            return
        scenes = [key for key in project.catalog.entries if project.status(key) != "done"]
        waiting = [key for key in scenes if not self._assistant.is_up_to_date(key)]
        self.run = Run(total=len(scenes), ended=len(scenes) - len(waiting))
        threading.Thread(target=self._work, args=(self.run, waiting), name="batch", daemon=True).start()

    def cancel(self) -> None:
        if self.run and self.run.state == "running":
            self.run.state = "cancelled"
            self._assistant.jobs.cancel(Priority.BATCH)

    def _work(self, run: Run, scenes: list[int]) -> None:
        try:
            with ThreadPoolExecutor(2) as pool:  # one scene is read or stored while the model has the other
                for _ in pool.map(partial(self._segment, run), scenes):
                    run.ended += 1
            run.state = "finished"
        except _Cancelled:
            pass
        except CosegError as error:
            run.faults.append(str(error))
        finally:
            if run.state == "running":
                run.state = "failed"

    def _segment(self, run: Run, scene: int) -> None:
        def attempt() -> None:
            if run.state == "cancelled":
                raise _Cancelled
            self._assistant.remember(self._assistant.propose(scene, priority=Priority.BATCH))

        try:
            patiently(attempt)
        except (ImageModelError, NotSaved, Untaught):
            raise  # Every other scene would fail the same way.
        except CosegError as error:
            run.faults.append(str(error))
