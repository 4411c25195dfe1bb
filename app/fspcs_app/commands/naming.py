"""A place in the output folder for each scene, such that no two share one."""

import os
from collections import Counter, defaultdict
from pathlib import Path

import coseg


def plan_outputs(given: list[Path], out: Path, to: str = "same") -> dict[Path, Path]:
    """Each scene's output: `out/<name>`, or where names clash, as much of its folders as tells them apart.

    `to` is a key of `coseg.EXPORTS`.
    """
    if out.exists() and not out.is_dir():
        raise coseg.FileError(f"{out}: is a file. Give --out a folder.")
    scenes: dict[Path, Path] = {}
    for path in given:
        found = coseg.find_scenes([path])
        if path.is_dir() and path.resolve() in out.resolve().parents:  # not an earlier run's results
            found = [file for file in found if out.resolve() not in file.resolve().parents]
        for scene in found or [path]:  # an empty folder is reported in its turn, like any bad scene
            scenes.setdefault(scene.resolve(), scene)

    absolute = {path: Path(os.path.abspath(path)) for path in scenes.values()}
    renamed = {path: full.with_name(coseg.export_name(full, to)) for path, full in absolute.items()}
    counts = Counter(renamed.values())
    namesakes = defaultdict(list)
    for path, full in absolute.items():
        if counts[renamed[path]] > 1:  # a.las and a.ply become a.las.csv and a.ply.csv
            renamed[path] = full.with_name(full.name + coseg.export_name("a.ply", to).removeprefix("a"))
        namesakes[renamed[path].name.casefold()].append(full.parent)
    return {
        path: out / full.relative_to(os.path.commonpath(namesakes[full.name.casefold()]))
        for path, full in renamed.items()
    }


class Inputs:
    """The files that a command reads, under any of their names: links, and other spellings."""

    def __init__(self, paths: list[Path]) -> None:
        self._identities = {_identity(path) for path in paths if path.exists()}

    def protect(self, output: Path) -> None:
        if output.exists() and _identity(output) in self._identities:
            raise coseg.FileError(
                f"{output}: the output would overwrite an input. Give --out another folder."
            )


def _identity(path: Path) -> tuple[int, int]:
    return path.stat().st_dev, path.stat().st_ino
