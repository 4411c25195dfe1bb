"""Reading scenes from files and writing them back with labels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from coseg.errors import FileError
from coseg.io import ply
from coseg.io.atomic import atomic_write
from coseg.io.labels import with_labels, with_names
from coseg.scene import Scene

SUFFIXES = (".ply",)


def read_scene(path: str | Path) -> Scene:
    """Read a PLY with every row and field. Raises `FileError` if it is missing, empty or damaged."""
    path = Path(path)
    try:
        if path.stat().st_size == 0:
            raise FileError(f"{path}: the file is empty. Copy or export it again.")
        scene = Scene(path, *ply.read(path))
    except OSError as error:
        raise FileError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    if not scene.valid.any():
        raise FileError(f"{path}: no point has finite coordinates. Export the scan again.")
    return scene


def write_scene(
    path: str | Path,
    scene: Scene,
    *,
    labels: np.ndarray,
    confidence: np.ndarray,
    sources: np.ndarray,
    names: Mapping[int, str] | None = None,
) -> None:
    """Write the scene's rows and fields plus (N,) labels, confidence and `Source` values, atomically.

    `names` replaces the file's class table. The scene's own file is never overwritten.
    """
    path = Path(path)
    if path.exists() and scene.path.exists() and path.samefile(scene.path):
        raise FileError(f"{path}: the output would overwrite the input. Choose another name or folder.")
    extras = scene.extras or ply.Extras()
    if names:
        extras = replace(extras, comments=with_names(extras.comments, names))
    rows = with_labels(scene, labels, confidence, sources)
    with atomic_write(path) as file:
        ply.write(file, rows, extras)


def find_scenes(paths: Iterable[str | Path]) -> list[Path]:
    """The given files, and the scenes at any depth of the given folders, each once.

    Hidden files and folders inside a given folder are passed over.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        files = [path]
        if path.is_dir():
            files = [
                file
                for file in sorted(path.rglob("*"))
                if file.suffix.lower() in SUFFIXES
                and file.is_file()
                and not any(part.startswith(".") for part in file.relative_to(path).parts)
            ]
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())
