"""What the commands print: a line for each scene, and on a terminal a bar meanwhile."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable

import typer

from fspcs_app.commands.batch import Outcome, Report


def say(text: str) -> None:
    print(_printable(text), flush=True)


def complain(text: str) -> None:
    print(f"fspcs: {_printable(text)}", file=sys.stderr, flush=True)


def follow(verb: str, total: int, work: Callable[[Report], Iterable[Outcome]]) -> None:
    """Print the outcomes of `total` scenes as they come, and exit with 1 if any failed."""
    from rich import progress
    from rich.console import Console

    console, counts = Console(stderr=True), Counter[str]()
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=total)

        def report(fraction: float, stage: str) -> None:
            bar.update(task, completed=counts.total() + fraction, description=_printable(stage))

        for status, text in work(report):
            (complain if status == "failed" else say)(text)
            counts[status] += 1
            report(0, f"{counts.total()} of {total} scenes")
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
