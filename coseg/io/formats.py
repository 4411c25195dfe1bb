"""Which module reads which file, and finding the scenes in folders.

A format's module has `read(path) -> Scene`, which raises ValueError with the fault. One with room for
labels also has `save(path, columns, extras, notes)`. Modules are imported when a file needs them.
"""

import os
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType

BY_SUFFIX = {
    ".ply": "ply",
    **dict.fromkeys([".las", ".laz"], "las"),
    ".pcd": "pcd",
    ".e57": "e57",
    **dict.fromkeys([".xyz", ".xyzrgb", ".xyzn", ".txt", ".csv", ".tsv", ".asc"], "text"),
    **dict.fromkeys([".pts", ".ptx"], "leica"),
    ".npy": "npy",
    ".npz": "npz",
    ".bin": "kitti",
    ".obj": "obj",
    ".off": "off",
    **dict.fromkeys([".glb", ".stl"], "solids"),
}
SUFFIXES = tuple(BY_SUFFIX)
NOTES_IN_HEADER = ("ply", "las", "pcd")
TAKE_COLUMNS = ("text", "leica", "npy", "npz", "kitti")
# Files with these suffixes hold all sorts of things, so those in a folder are looked into first.
_GENERAL_SUFFIXES = (".txt", ".csv", ".tsv", ".asc", ".npy", ".npz", ".bin")
BOX_TABLE = ".boxes.csv"
_KITTI_TABLES = ("calib.txt", "poses.txt")


def module(name: str) -> ModuleType:
    return import_module(f"coseg.io.{name}")


def format_of(path: Path) -> str | None:
    """The name of the module for a file or a folder; None if it is no scene."""
    if (path / "coord.npy").is_file():
        return "pointcept"
    if any((path / "Annotations").glob("*_*.txt")):
        return "s3dis"
    return None if path.is_dir() else BY_SUFFIX.get(path.suffix.lower())


def companion(path: Path) -> Path:
    """The PLY that holds the labels of a scene whose format has no room for them."""
    path = path if path.name not in ("", "..") else path.resolve()
    return path.with_name(f"{path.name}.ply")


def has_room(name: str) -> bool:
    return hasattr(module(name), "save")


def find_scenes(paths: Iterable[str | Path]) -> list[Path]:
    """The given files, and the scenes at any depth of the given folders, each once.

    A Pointcept or S3DIS folder is one scene. Inside a given folder, hidden files and folders are passed
    over, and so are text and array files that hold no points.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        for scene in sorted(_walk(path)) if os.path.isdir(path) else [path]:
            found.setdefault(scene.resolve(), scene)
    return list(found.values())


def _walk(top: Path) -> Iterator[Path]:
    for name, folders, files in os.walk(top):
        folder = Path(name)
        if format_of(folder):
            folders.clear()
            yield folder
            continue
        folders[:] = [child for child in folders if not child.startswith(".")]
        yield from (folder / file for file in files if not file.startswith(".") and _is_scene(folder / file))


def _is_scene(path: Path) -> bool:
    name = BY_SUFFIX.get(path.suffix.lower())
    if not name or not path.is_file() or path.name in _KITTI_TABLES or path.name.endswith(BOX_TABLE):
        return False
    original = path.with_suffix("")
    if name == "ply" and (kind := format_of(original)) and original.exists() and not has_room(kind):
        return False  # it is read together with the original
    try:
        return path.suffix.lower() not in _GENERAL_SUFFIXES or module(name).is_scene(path)
    except Exception:
        return True  # damaged, which reading it will report
