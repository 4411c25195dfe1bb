"""The model and what it has encoded. Whatever is slow becomes a job, and raises `Pending`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import coseg
from fspcs_app.assist.jobs import Jobs, Pending, Priority, Progress
from fspcs_app.project import Project
from fspcs_app.recent import Recent

if TYPE_CHECKING:
    from coseg import EncodedScene, SavedClasses, Segmenter

SPARE_ENCODINGS = 6
SCENES_AHEAD = 2


class Encodings:
    def __init__(self, project: Project, jobs: Jobs, open_model: Callable[[], Segmenter]) -> None:
        self._project, self._jobs, self._open_model = project, jobs, open_model
        self._model: Segmenter | None = None
        self._encoded: Recent[str, EncodedScene] = Recent(SPARE_ENCODINGS)
        self._drafts: Recent[str, EncodedScene] = Recent(2)
        self._saved: dict[str, SavedClasses] = {}

    def model(self) -> Segmenter:
        if self._model is None:
            raise self._jobs.need("model", "Loading the model", Priority.NOW, lambda _: self._load_model())
        return self._model

    def make_room(self, scenes: int) -> None:
        """Keep this many scenes in memory at once, besides the ones being looked at."""
        self._encoded.size = scenes + SPARE_ENCODINGS

    def of_scene(self, scene: int, priority: Priority, *, or_draft: bool = False) -> EncodedScene:
        """With `or_draft`, a rough encoding may stand in while the job goes on."""
        entry = self._project.catalog[scene]
        if (encoded := self._encoded.get(entry.facts.working_hash)) is not None:
            return encoded
        try:
            return self.of(self._project.catalog.load(scene), entry.name, priority)
        except Pending:
            if or_draft and (draft := self._drafts.get(entry.facts.working_hash)) is not None:
                return draft
            raise

    def of(self, scene: coseg.Scene, name: str, priority: Priority) -> EncodedScene:
        key = scene.working_hash
        if (encoded := self._encoded.get(key)) is not None:
            return encoded
        # Reading from the disk cache is quick, and must not queue behind another scene.
        if self._model is not None and self._model.is_cached(scene):
            return self._encoded.put(key, self._model.encode(scene))

        def keep(draft: EncodedScene) -> None:
            self._drafts.put(key, draft)

        def encode(progress: Progress) -> None:
            awaited = self._jobs.running and self._jobs.running.priority == Priority.NOW
            model = self._load_model()
            self._encoded.put(key, model.encode(scene, progress=progress, draft=keep if awaited else None))
            self._drafts.discard(key)

        raise self._jobs.need(key, f"Studying {name}", priority, encode)

    def saved_classes(self, file: str) -> SavedClasses:
        """A file in the project's `classes/`. With another encoder, loading it encodes it again."""

        def load(_: Progress) -> None:
            self._saved[file] = coseg.load_classes(
                self._project.folder / "classes" / file, self._load_model()
            )

        if file not in self._saved:
            raise self._jobs.need(file, "Loading saved classes", Priority.NOW, load)
        return self._saved[file]

    def look_ahead(self, scene: int) -> None:
        """Get this scene ready, then the next ones on the list and the one most in need of review."""
        order = list(self._project.catalog.entries)
        start = order.index(scene) + 1 if scene in order else 0
        ahead = [key for key in order[start:] + order[:start] if key != scene][:SCENES_AHEAD]
        ahead += [key for key in self._project.review_order() if key != scene][:1]
        self._jobs.cancel(Priority.AHEAD)
        for key in [scene, *reversed(ahead)]:
            # A failure is kept with its job, and shown when someone asks for that scene.
            with suppress(Pending, coseg.CosegError):
                self._project.catalog.widths(key)
                self.of_scene(key, Priority.NOW if key == scene else Priority.AHEAD)

    def _load_model(self) -> Segmenter:
        """Only jobs call this, one at a time, so the model is made once."""
        if self._model is None:
            self._model = self._open_model()
        return self._model
