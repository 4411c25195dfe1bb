"""The project's scenes. Labels belong to a scene's content; its path is only where to look."""

import os
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import coseg
from fspcs_app.errors import NotSaved, Refused
from fspcs_app.project.database import Database
from fspcs_app.project.facts import Facts
from fspcs_app.project.history import History
from fspcs_app.project.uploads import plain_name
from fspcs_app.project.widths import point_widths
from fspcs_app.recent import Recent


@dataclass(frozen=True)
class Entry:
    id: int
    hash: str
    rows: int
    name: str
    path: Path
    stamp: str
    """The file's size and time when it was last read, which spares reading it at every launch."""
    facts: Facts
    superseded: bool = False
    """Another scene now lives at this path. This one returns if its content is opened again."""


class Catalog:
    def __init__(self, database: Database, history: History, folder: Path) -> None:
        self._database, self._history, self._folder = database, history, folder
        self._loaded: Recent[tuple[int, str, str], coseg.Scene] = Recent(4)
        self._measuring = threading.Lock()
        self._entries = {
            key: Entry(
                *(key, digest, rows, name, folder / os.fsdecode(path), stamp),
                Facts.model_validate_json(facts),
                bool(superseded),
            )
            for key, digest, rows, name, path, stamp, facts, superseded in database.read(
                "SELECT * FROM scenes ORDER BY id"
            )
        }
        self.problems: dict[int, str] = {}
        """Why a scene could not be loaded when that was last tried."""
        self.version = 0

    @property
    def entries(self) -> dict[int, Entry]:
        """The scenes on the list, in the order they were added."""
        return {
            key: entry
            for key, entry in self._entries.items()
            if not entry.superseded and not self._history.review(key).removed
        }

    def __getitem__(self, scene: int) -> Entry:
        if scene not in self._entries:
            raise Refused("This project has no such scene.")
        return self._entries[scene]

    def add(self, path: Path, *, units: str | None = None, up: str | None = None) -> Entry:
        """Add a file, or recognise it by its content as a scene that the project already has."""
        entry = self._add(path.resolve(), units, up)
        return self.set_frame(entry.id, units or entry.facts.units, up or entry.facts.up)

    def set_frame(self, scene: int, units: str | None, up: str | None) -> Entry:
        """Say what the file's coordinates mean; None leaves that to the file or a guess. Labels stay."""
        entry = self[scene]
        if (units, up) == (entry.facts.units, entry.facts.up):
            return entry
        loaded = self._read(entry, units, up)
        entry = self._store(replace(entry, facts=Facts.of(loaded)))
        self._loaded.put((scene, _stamp(entry.path), entry.facts.frame), loaded)
        return entry

    def _add(self, path: Path, units: str | None, up: str | None) -> Entry:
        stamp = _stamp(path)
        for entry in self._entries.values():
            if (entry.path, entry.stamp, entry.superseded) == (path, stamp, False):
                return entry
        scene = coseg.read_scene(path, units=units, up=up)
        strays = [file for file in scene.attachments if not file.resolve().is_relative_to(path.parent)]
        if strays and path.is_relative_to(self._folder):
            raise Refused(f"{path}: refers to a file that was not uploaded with it. Upload them together.")
        facts = Facts.of(scene)
        with self._database.lock:
            known = next((e for e in self._entries.values() if e.hash == scene.content_hash), None)
            for old in self.entries.values():
                if old.path == path and old is not known:
                    if self._history.tally(old.id).classes:
                        raise self._refuse(old, _changed(old))
                    self._store(replace(old, superseded=True))
            if known is None:
                key, name = max(self._entries, default=0) + 1, self._free_name(path)
                known = Entry(key, scene.content_hash, len(scene), name, path, stamp, facts)
            elif known.superseded:
                known = replace(known, name=self._free_name(path))
            elif known.stamp == _stamp(known.path):
                return known  # A copy of a scene that is still in its place.
            if (facts.units, facts.up) == (known.facts.units, known.facts.up):
                known = replace(known, facts=facts)  # The same points may have gained labels or faces.
            entry = self._store(replace(known, path=path, stamp=stamp, superseded=False))
            self.problems.pop(entry.id, None)
        # The first scene opens at once. A folder of others must not push it out of memory.
        if not self._loaded:
            self._loaded.put((entry.id, stamp, facts.frame), scene)
        return entry

    def start_afresh(self, scene: int) -> Entry:
        """Open a changed file as a new scene. The old labels wait for the old content."""
        old = self[scene]
        coseg.read_scene(old.path)  # An unreadable file must not push the old scene off the list.
        self._store(replace(old, superseded=True))
        return self.add(old.path, units=old.facts.units, up=old.facts.up)

    def load(self, scene: int) -> coseg.Scene:
        """The scene's points, refused unless they are the ones its labels were made on."""
        entry = self[scene]
        stamp = _stamp(entry.path)
        if not stamp:
            raise self._refuse(entry, _missing(entry))
        loaded = self._loaded.get((scene, stamp, entry.facts.frame))
        if loaded is None:
            loaded = self._read(entry, entry.facts.units, entry.facts.up)
            self._loaded.put((scene, stamp, str(loaded.frame)), loaded)
            # The file was saved again with the same points, or this version guesses another frame.
            recorded = (entry.stamp, entry.facts.frame, entry.facts.working_hash)
            if (stamp, str(loaded.frame), loaded.working_hash) != recorded:
                with self._database.lock, suppress(NotSaved):
                    if self[scene] is entry:
                        self._store(replace(entry, stamp=stamp, facts=Facts.of(loaded)))
        if self.problems.pop(scene, None):
            self.version += 1
        return loaded

    def widths(self, scene: int) -> np.ndarray:
        """(N,) uint8, as `point_widths` gives them."""
        loaded = self.load(scene)
        with self._measuring:  # Whoever asks while they are being measured gets that result.
            return point_widths(loaded, self[scene].facts.spacing, self._folder / "widths")

    def check_files(self) -> None:
        """Note the scenes whose files have gone or changed, reading only those that look it."""
        for entry in self.entries.values():
            if entry.stamp != _stamp(entry.path):
                try:
                    self.load(entry.id)
                except Refused:
                    continue  # It is in `problems` now.

    def _read(self, entry: Entry, units: str | None, up: str | None) -> coseg.Scene:
        coseg.Frame().updated("given", units, up)  # A misspelling is no fault of the file's.
        try:
            loaded = coseg.read_scene(entry.path, units=units, up=up)
        except coseg.CosegError as error:
            raise self._refuse(entry, str(error)) from error
        if loaded.content_hash != entry.hash:
            raise self._refuse(entry, _changed(entry))
        return loaded

    def _refuse(self, entry: Entry, problem: str) -> Refused:
        if self.problems.get(entry.id) != problem:
            self.problems[entry.id] = problem
            self.version += 1
        return Refused(problem)

    def _free_name(self, path: Path) -> str:
        taken = {entry.name for entry in self._entries.values() if not entry.superseded}
        path = Path(plain_name(os.fsencode(path.name).decode(errors="replace")))  # It need not be UTF-8.
        stem, name, number = path.stem, path.name, 1
        while name in taken:
            number += 1
            name = f"{stem} ({number}){path.suffix}"
        return name

    def _store(self, entry: Entry) -> Entry:
        # Files inside the project are stored relative to it, so the folder can move.
        inside = entry.path.is_relative_to(self._folder)
        path = entry.path.relative_to(self._folder) if inside else entry.path
        with self._database.lock:
            with self._database.write() as sql:
                sql.execute(
                    "REPLACE INTO scenes VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        *(entry.id, entry.hash, entry.rows, entry.name, os.fsencode(path.as_posix())),
                        *(entry.stamp, entry.facts.model_dump_json(), entry.superseded),
                    ),
                )
            self._entries = self._entries | {entry.id: entry}
            self.version += 1
        return entry


def _stamp(path: Path) -> str:
    """Empty for a file that is not there."""
    try:
        found = [file.stat() for file in (path, *path.rglob("*"))]  # Some scenes are folders.
    except OSError:
        return ""
    return f"{sum(each.st_size for each in found)}:{max(each.st_mtime_ns for each in found)}"


def _changed(entry: Entry) -> str:
    return (
        f"{entry.path}: the points have changed since this scene was added, so its labels would "
        "land on the wrong ones. Put the original back, or start afresh on the new file."
    )


def _missing(entry: Entry) -> str:
    return f"{entry.path}: the file has gone. Open it from its new place and its labels return."
