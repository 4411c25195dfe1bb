"""Work survives a killed server and a full disk."""

import multiprocessing
import shutil
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from pathlib import Path

import httpx
import numpy as np
import pytest
from driving import PATIENCE, Api, Server, wait_until
from stage import POINTS

from fspcs_app import annotate

KILLS = 50


def answers(api):
    with suppress(httpx.TransportError):
        return api.state()


def assert_whole(folder):
    with closing(sqlite3.connect(folder / "project.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_no_acknowledged_edit_is_lost_to_sigkill(tmp_path, stage_file):
    # Each server is forked from one process that has imported Gradio, which saves a second a round.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["fspcs_app.annotate", "fspcs_app.launch", "gradio"])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [str(stage_file), "--project", str(tmp_path), "--port", str(port), "--no-browser"]
    api = Api(httpx.Client(base_url=f"http://127.0.0.1:{port}/api/", timeout=PATIENCE, trust_env=False))
    rng = np.random.default_rng(0)
    acknowledged = in_flight = np.zeros(len(POINTS), np.uint16)
    count = 0

    for kill in range(KILLS + 1):
        server = processes.Process(target=annotate.main, args=(arguments,), daemon=True)
        server.start()
        wait_until(lambda: answers(api))
        found = api.labels()
        # The edit under way at the kill may be there or not, but never in part.
        assert np.array_equal(found, acknowledged) or np.array_equal(found, in_flight)
        acknowledged = found
        if kill == 0:
            for name in "abc":
                api.add_class(name)
        with suppress(httpx.TransportError):
            for number in range(10**6):
                rows, in_flight = rng.choice(len(POINTS), 3000, replace=False), acknowledged.copy()
                in_flight[rows] = rng.integers(1, 4, len(rows))
                if number == 1:
                    threading.Timer(rng.uniform(0, 0.06), server.kill).start()
                assert api.edit("paint", rows, in_flight[rows]).status_code == 200
                acknowledged, count = in_flight, count + 1
        server.join()
        assert server.exitcode == -9
    assert count > KILLS
    assert_whole(tmp_path)


def test_a_full_disk_gives_a_message_and_leaves_the_project_whole(tmp_path, stage_file):
    (disk := tmp_path / "disk").mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux user namespaces, to give the server a small disk of its own")

    with Server(disk / "project", stage_file, prefix=mount) as server:
        api, rng = server.api, np.random.default_rng(0)
        inside = Path(f"/proc/{server.process.pid}/root{disk}")
        (inside / "ballast").write_bytes(bytes(1_000_000))
        for name in "abc":
            api.add_class(name)
        rows, kept = np.arange(len(POINTS)), None
        while (answer := api.edit("paint", rows, labels := rng.integers(1, 4, len(rows)))).status_code == 200:
            kept = labels
        assert answer.status_code == 507 and "disk is full" in answer.json()["message"]
        assert np.array_equal(api.labels(), kept)
        shutil.copytree(inside / "project", tmp_path / "as it was left")

        (inside / "ballast").unlink()
        assert api.edit("paint", rows, labels).status_code == 200

    with Server(tmp_path / "as it was left") as server:
        assert np.array_equal(server.api.labels(), kept)
    assert_whole(tmp_path / "as it was left")
