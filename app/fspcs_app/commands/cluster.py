"""A batch spread over a Ray cluster: one model for each worker, and each scene to the next that is free.

Workers read and write the files themselves, so every node must see them under the same paths.
"""

from __future__ import annotations

import logging
import os
import re
import secrets
import site
import socket
import tempfile
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coseg import CosegError
from fspcs_app.commands.console import Outcome
from fspcs_app.commands.settings import Settings

if TYPE_CHECKING:
    from fspcs_app.commands.batch import Batch

LOCAL = "local"
_ADDRESS = re.compile(rf"{LOCAL}|auto|(ray://)?\[?(?P<host>[\w.:-]+?)\]?:(?P<port>\d{{1,5}})")
_ATTEMPTS = 3
_CORES_PER_WORKER = 4


class Worker:
    def __init__(self, folder: Path, home: str | None) -> None:
        self._folder = folder
        if home:
            _set_home(home)  # back to where the image model is kept

    def start(self, kind: type[Batch], settings: Settings, scenes: list[Path]) -> None:
        if not self._folder.is_dir():
            raise CosegError(
                f"{self._folder}: {socket.gethostname()} cannot see it. Run from a shared folder."
            )
        os.chdir(self._folder)
        self._batch = kind(settings, scenes)

    def process(self, path: Path, output: Path) -> Outcome:
        return self._batch.label(self._batch.read(path, output))()


def is_address(word: str) -> bool:
    return bool(_ADDRESS.fullmatch(word))


def process_all(
    kind: type[Batch], settings: Settings, outputs: dict[Path, Path], address: str
) -> Iterator[Outcome]:
    """Each scene's outcome as it comes. A worker that dies is replaced, and its scene is tried again."""
    with _connected(address) as ray:
        count, resources = _share_out([node["Resources"] for node in ray.nodes() if node["Alive"]], settings)
        remote, home = ray.remote(**resources)(Worker), str(Path.home()) if address == LOCAL else None
        waiting, unfinished = deque(outputs), len(outputs)
        running: dict[Any, tuple[Any, Path | None]] = {}
        deaths: Counter[Path | None] = Counter()

        def hire() -> None:  # it gets a scene only once it runs, so a busy cluster holds none up
            worker = remote.remote(Path.cwd(), home)
            running[worker.start.remote(kind, settings, list(outputs))] = worker, None

        count = min(count, len(outputs))
        for _ in range(count):
            hire()
        while unfinished:
            [call], _ = ray.wait(list(running))
            worker, path = running.pop(call)
            try:
                outcome = ray.get(call)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except ray.exceptions.RayError as error:
                deaths[path] += 1
                if deaths[None] >= _ATTEMPTS * count:
                    fault = str(error).strip().splitlines()[-1]
                    raise CosegError(
                        f"Ray's workers do not start ({fault}). Install fspcs on every node."
                    ) from error
                ray.kill(worker)
                hire()
                outcome = None
                if path and deaths[path] < _ATTEMPTS:
                    waiting.appendleft(path)
                elif path:
                    outcome = Outcome(
                        "failed", f"{path}: {_ATTEMPTS} workers died on it. Give each more memory."
                    )
            else:
                if waiting:
                    path = waiting.popleft()
                    running[worker.process.remote(path, outputs[path])] = worker, path
                else:
                    ray.kill(worker)  # its share of the cluster is free for others
            if outcome:
                unfinished -= 1
                yield outcome


def _share_out(nodes: list[dict[str, float]], settings: Settings) -> tuple[int, dict[str, float]]:
    """The number of workers, and what each reserves: a GPU where there are any, or else a few cores."""
    workers = settings.workers
    gpus, cores = ([node.get(kind, 0) for node in nodes] for kind in ("GPU", "CPU"))
    if sum(gpus) and settings.device != "cpu":
        count = workers or int(sum(gpus))
        return count, {"num_gpus": 1 / -(-count // sum(gpus)), "num_cpus": 0}
    each = min(max(cores), sum(cores) / workers if workers else _CORES_PER_WORKER) or _CORES_PER_WORKER
    each = int(each) if each >= 1 else int(100 * each) / 100  # Ray takes fractions only below 1
    return workers or max(1, int(sum(node // each for node in cores))), {"num_cpus": each}


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == LOCAL:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on every system: listen on loopback alone
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # for this run, not one on disk
    try:
        import ray
    except ImportError as error:
        raise CosegError("Ray is not installed. Install it with: pip install ray") from error
    quiet = {"logging_level": logging.CRITICAL, "log_to_driver": False}
    with tempfile.TemporaryDirectory() as home:
        try:
            if address == LOCAL:
                with _offline_home(Path(home)):
                    ray.init(LOCAL, include_dashboard=False, object_store_memory=2**27, **quiet)
            else:
                if (match := _ADDRESS.fullmatch(address)) and match["port"]:  # Ray would retry for minutes
                    socket.create_connection((match["host"], int(match["port"])), timeout=4).close()
                ray.init(address, **quiet)
        except (OSError, OverflowError, RuntimeError, ValueError) as error:
            raise CosegError(
                f"Ray at {address} is not available ({error}). Check it with: ray status"
            ) from error
        try:
            yield ray
        finally:
            ray.shutdown()


@contextmanager
def _offline_home(home: Path) -> Iterator[None]:
    """Without this file in its home, Ray asks cloud providers' metadata services where it runs.

    It does so even with usage statistics off, and a run on one machine has no business on the network.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    real = str(Path.home())
    _set_home(str(home))
    try:
        yield
    finally:
        _set_home(real)


def _set_home(folder: str) -> None:
    os.environ["USERPROFILE" if os.name == "nt" else "HOME"] = folder
