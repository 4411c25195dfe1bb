"""Whole commands, from launch to exit."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inputs import BUILDINGS, MANY, ROOMS
from measuring import Cost, report


def run(command, *arguments):
    start = time.perf_counter()
    process = subprocess.Popen(
        [Path(sys.executable).with_name(command), *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} {arguments[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)


def typical(*command):
    return sorted(run(*command) for _ in range(5))[2]


def rows(folder):
    for command in ("fspcs", "fspcs-annotate"):
        report(f"`{command} --help`", "", typical(command, "--help"))
    with tempfile.TemporaryDirectory() as scratch:
        for title, name in ROOMS.items():
            scene, out = folder / f"{name}.ply", Path(scratch, name)
            report("`fspcs info`", title, typical("fspcs", "info", scene))
            for verb in ("segment", "detect"):
                cost = run("fspcs", verb, "--support", folder / "support.ply", "--out", out / verb, scene)
                report(f"`fspcs {verb}`, encoding it and one support", title, cost)
            cost = run("fspcs", "export", "--format", "pointcept", "--out", out / "export", out / "segment")
            report("`fspcs export --format pointcept`", title, cost)

        cached = "--cache", folder / "cache", "--out", Path(scratch, "many"), folder / "many"
        _, again = (
            run("fspcs", "segment", "--support", folder / f"{s}.ply", *cached) for s in ("support", "changed")
        )
        report("`fspcs segment --cache`, a changed class", f"{MANY} cached rooms", again)


def rows_of_buildings(folder):
    for title, name in BUILDINGS.items():
        with tempfile.TemporaryDirectory() as out:
            cost = run(
                "fspcs", "segment", "--support", folder / "support.ply", "--out", out, folder / f"{name}.ply"
            )
        report("`fspcs segment`, encoding it and one support", title, cost)
