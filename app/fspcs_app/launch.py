"""From the command's options to a running server, and back to a closed project."""

from __future__ import annotations

import errno
import signal
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn

import coseg
from fspcs_app.assist.assistant import Assistant
from fspcs_app.assist.batch import Batch
from fspcs_app.desktop import show_window
from fspcs_app.errors import Refused
from fspcs_app.imports import collector_paused
from fspcs_app.project import Project
from fspcs_app.web.guard import Access, is_loopback, read_logins
from fspcs_app.web.server import create_app
from fspcs_app.web.workspace import Workspace

DEFAULT_PORTS = range(7860, 7900)


def access_for(host: str, logins: Path | None, names: Sequence[str]) -> Access:
    if logins is not None:
        hosts = frozenset(name.lower() for name in (host, socket.gethostname(), *names))
        return Access(read_logins(logins), hosts)
    if names or not is_loopback(host):
        raise Refused(
            f"{names[0] if names else host}: other machines could reach the project this way, so it needs "
            "a login. Add --logins FILE, with one name:password a line."
        )
    return Access()


def find_files(paths: Sequence[Path]) -> list[Path]:
    files = coseg.find_scenes(paths)
    if paths and not files:
        raise Refused(
            f"{paths[0]}: holds no {', '.join(coseg.SUFFIXES)} file. Give a scene or a folder of them."
        )
    return files


def listen(host: str, port: int | None) -> socket.socket:
    """Take the port before anything slow happens, so that a busy one is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in DEFAULT_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise Refused(f"{host}:{candidate}: cannot listen there. Check --host and --port.") from error
        else:
            # Or each small answer would wait 40 ms for the browser's acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise Refused(f"Port {candidate} is in use. Stop the program that has it, or choose another with --port.")


def open_workspace(
    folder: Path,
    files: Sequence[Path],
    open_model: Callable[[], coseg.Segmenter],
    *,
    demo: bool,
    shared: bool,
    units: str | None,
    up: str | None,
) -> Workspace:
    """Open the project with the first good file in it. The others follow in the background."""
    project = Project(folder)
    assistant = Assistant(project, open_model)
    workspace = Workspace(project, assistant, Batch(assistant), demo, may_open_paths=not shared)
    waiting = list(reversed(files))

    def add_next() -> None:
        try:
            entry = project.catalog.add(waiting.pop(), units=units, up=up)
            workspace.first = workspace.first or entry.id
        except coseg.CosegError as error:
            workspace.faults.append(str(error))
            print(error, file=sys.stderr)
        finally:
            workspace.unread = len(waiting)

    def add_the_rest() -> None:
        # What the page will ask for first is measured on another core while Gradio is being imported.
        if first := workspace.first or min(project.catalog.entries, default=None):
            with suppress(coseg.CosegError):
                project.catalog.widths(first)
        while waiting:
            add_next()
        project.catalog.check_files()

    while waiting and not workspace.first:
        add_next()
    # A changed scene is refused, but it is put right in the app, so that must still start.
    if files and len(workspace.faults) == len(files) and not project.catalog.problems:
        project.close()
        raise SystemExit(1)
    threading.Thread(target=add_the_rest, name="files", daemon=True).start()
    return workspace


def serve(
    workspace: Workspace, access: Access, listener: socket.socket, *, window: str | None, browser: bool
) -> None:
    """Run until Ctrl-C, or until the window closes. `window` is the program that lends one."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    print(f"fspcs is at {url} with the project {workspace.project.folder}. Ctrl-C stops it.", flush=True)
    # The port already queues requests, so the browser can start while Gradio is being imported.
    if browser and not window:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    try:
        _start_server(workspace, access, listener)
        if window:
            show_window(window, url, stop)
        # Not `stop.wait`: a signal that came while that holds the event's lock would hang in `stop.set`.
        while not window and not stop.is_set():
            time.sleep(0.1)
    finally:
        # The lock is kept, so that no request or job finds the database closed under it.
        workspace.project.database.lock.acquire()
        workspace.project.close()
    print("Stopped. Your work is saved.")


@collector_paused()
def _start_server(workspace: Workspace, access: Access, listener: socket.socket) -> None:
    # Gradio's lifespan only starts its queue, which the page never uses and which wakes every millisecond.
    config = uvicorn.Config(
        create_app(workspace, access), lifespan="off", log_level="error", ws="none", timeout_keep_alive=60
    )
    threading.Thread(
        target=uvicorn.Server(config).run, args=([listener],), name="server", daemon=True
    ).start()
