"""Clocks, peak memory, and the rows of the table."""

import os
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import NamedTuple

HEADER = "| Path | Scene | Time | Peak, GB | Peer | Its time | Times as fast |\n|---|---|---|---|---|---|---|"


class Cost(NamedTuple):
    seconds: float
    gigabytes: float | None = None


def measure(work, repeats=5):
    """The median time of `work`, after one run that warms up, and this process's peak memory meanwhile."""
    work()
    return cost_of(lambda: median(clock(work) for _ in range(repeats)))


def cost_of(timed):
    """For a function that returns its own time."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    return Cost(timed(), peak_memory(os.getpid()))


def clock(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_memory(process_id):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process_id}/status").read_text())[1]) * 1024 / 1e9


def report(path, scene, ours, peer="", theirs=None):
    cells = [path, scene, _duration(ours.seconds), f"{ours.gigabytes:.2f}" if ours.gigabytes else "", peer]
    cells += [_duration(theirs.seconds), f"{theirs.seconds / ours.seconds:.1f}"] if theirs else ["", ""]
    print("|", " | ".join(cells), "|", flush=True)


def in_own_process(module, function, environment, folder):
    """So that no part's imports, threads or memory count against another."""
    program = f"import sys, pathlib, {module}; {module}.{function}(pathlib.Path(sys.argv[1]))"
    command = [sys.executable, "-c", program, folder]
    subprocess.run(command, cwd=Path(__file__).parent, env=os.environ | environment, check=True)


def hardware():
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", about)
    precision = "with" if "avx512_bf16" in about else "without"
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {name and name[1]}, {precision} bfloat16; torch {version('torch')}"


def _duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"
