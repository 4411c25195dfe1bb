"""A place in the output folder for each scene, and never that of an input."""

from pathlib import Path

import coseg
from coseg.io.export import export_names


def plan_outputs(given: list[Path], out: Path, to: str = "same") -> dict[Path, Path]:
    """The scenes among these files and folders, each with its output. `to` is a key of `coseg.EXPORTS`."""
    if out.exists() and not out.is_dir():
        raise coseg.FileError(f"{out}: is a file. Give --out a folder.")
    scenes: dict[Path, Path] = {}
    results = out.resolve()
    for path in given:
        found = {file.resolve(): file for file in coseg.find_scenes([path])}
        if path.resolve() in results.parents:  # not an earlier run's results
            found = {real: file for real, file in found.items() if not real.is_relative_to(results)}
        for real, file in found.items() or [(path.resolve(), path)]:  # an empty folder is a bad scene
            scenes.setdefault(real, file)
    return {path: out / name for path, name in export_names(scenes.values(), to).items()}


class Inputs:
    """The files that a command reads, under any of their names: links, and other spellings."""

    def __init__(self, paths: list[Path]) -> None:
        self._identities = {_identity(path) for path in paths if path.exists()}

    def protect(self, *outputs: Path) -> None:
        for output in outputs:
            if output.exists() and _identity(output) in self._identities:
                raise coseg.FileError(
                    f"{output}: the output would overwrite an input. Give --out another folder."
                )


def _identity(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_dev, found.st_ino
