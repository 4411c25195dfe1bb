"""Folders that the commands fill: prepared data, which names its task, and results."""

import json
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from coseg import FileError
from coseg.io.atomic import atomic_write

VERSION = 1
TASKS = ("segmentation", "detection")
_MANIFEST = "dataset.json"


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileError(f"{folder}: exists and is not an empty folder. Move it, or change --out.")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(content, indent=1, allow_nan=False).encode() + b"\n")


def write_manifest(folder: Path, task: str, content: Mapping[str, Any]) -> None:
    """Write it last: a folder without one is not taken for a dataset."""
    write_json(folder / _MANIFEST, {"version": VERSION, "task": task, **content})


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / _MANIFEST).read_text(encoding="utf-8-sig"))
        if manifest["version"] > VERSION or manifest["task"] not in TASKS:
            raise FileError(f"{folder}: was prepared by a later fspcs. Upgrade it.")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FileError(f"{folder}: has no readable {_MANIFEST}. Make it with fspcs prepare.") from error
    return manifest


def task_of(folder: Path) -> ModuleType:
    """The module that trains and evaluates on this data. It has two functions, which yield lines to print:

    `train(values, data, out, device)` and `evaluate(values, model, data, out, device)`, where `values`
    are settings not yet checked, `device` is a name or None, and the rest are paths.
    """
    return import_module(f"fspcs_training.{read_manifest(folder)['task']}.commands")
