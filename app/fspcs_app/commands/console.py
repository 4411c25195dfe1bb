"""What the commands print: a line for each scene, and on a terminal a bar meanwhile."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

Report = Callable[[float, str], None]


class Outcome(NamedTuple):
    """What became of one scene, and the line that says so."""

    status: Literal["written", "skipped", "failed"]
    text: str


class Tally:
    """Prints and counts the outcomes of `total` scenes."""

    def __init__(self, bar: "Progress", total: int) -> None:
        self.counts = {"written": 0, "skipped": 0, "failed": 0}
        self._bar, self._task, self._total = bar, bar.add_task("Starting", total=total), total

    def report(self, fraction: float, stage: str) -> None:
        """Show how far the scene at hand is."""
        self._bar.update(self._task, completed=self._done + fraction, description=_printable(stage))

    def add(self, outcome: Outcome) -> None:
        (complain if outcome.status == "failed" else say)(outcome.text)
        self.counts[outcome.status] += 1
        self.report(0, f"{self._done} of {self._total} scenes")

    @property
    def _done(self) -> int:
        return sum(self.counts.values())


def say(text: str) -> None:
    print(_printable(text), flush=True)


def complain(text: str) -> None:
    print(f"fspcs: {_printable(text)}", file=sys.stderr, flush=True)


@contextmanager
def following(verb: str, total: int) -> Iterator[Tally]:
    """A tally for the block to fill. Afterwards it is summed up, and the exit status is 1 if any failed."""
    from rich import progress
    from rich.console import Console

    hidden = not sys.stderr.isatty()
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, quiet=hidden),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=hidden,
    ) as bar:
        yield (tally := Tally(bar, total))
    counts = tally.counts
    if total > 1:
        others = [
            f"{counts[key]} {text}"
            for key, text in (("skipped", "already done"), ("failed", "failed"))
            if counts[key]
        ]
        say("; ".join([f"{verb} {counts['written']} of {total} scenes", *others]) + ".")
    if counts["failed"]:
        raise typer.Exit(1)


def _printable(text: str) -> str:
    """Names in files and paths may hold line breaks and terminal codes."""
    return "".join(character if character.isprintable() else " " for character in text)
