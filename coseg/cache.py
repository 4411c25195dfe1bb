"""Encodings kept on disk, so that a scene is encoded once."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from coseg.encoders import EncodedScene
from coseg.errors import FileError
from coseg.io.atomic import atomic_write
from coseg.scene import Scene

_SUFFIX = ".encoding"


@dataclass(frozen=True)
class EncodingCache:
    """A folder of encodings. Past `max_bytes`, unless that is None, those used longest ago are deleted."""

    folder: str | Path
    max_bytes: int | None = 4 * 2**30

    def has(self, scene: Scene, encoder: str) -> bool:
        return self._path(scene, encoder).exists()

    def get(self, scene: Scene, encoder: str) -> EncodedScene | None:
        """The stored encoding; None if there is none or it is damaged."""
        path = self._path(scene, encoder)
        try:
            encoded = EncodedScene.from_arrays(scene, load_file(path), encoder)
            os.utime(path)
        except (OSError, SafetensorError):
            return None
        return encoded

    def put(self, encoded: EncodedScene) -> None:
        if encoded.is_draft:
            return
        # A full disk, or another process tidying the same folder, costs only a later re-encoding.
        with suppress(FileError, OSError):
            with atomic_write(self._path(encoded.scene, encoded.encoder)) as file:
                file.write(save(encoded.to_arrays()))
            if self.max_bytes is not None:
                self._trim(self.max_bytes)

    def _trim(self, room: int) -> None:
        for path in sorted(Path(self.folder).glob(f"*{_SUFFIX}"), key=os.path.getmtime, reverse=True):
            room -= path.stat().st_size
            if room < 0:
                path.unlink()

    def _path(self, scene: Scene, encoder: str) -> Path:
        digest = hashlib.sha256(encoder.encode())
        # Without colour, intensity is drawn, and the scene's hash leaves it out.
        if scene.colors is None and scene.intensity is not None:
            digest.update(scene.intensity.data)
        return Path(self.folder, f"{scene.working_hash}-{digest.hexdigest()[:16]}{_SUFFIX}")
