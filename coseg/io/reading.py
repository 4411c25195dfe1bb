"""Opening a scene of any format, and turning whatever is wrong with it into one line."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from coseg.errors import CosegError, FileError
from coseg.io import formats, label_files, sidecar
from coseg.io.columns import check_count, free_name, to_rows
from coseg.io.instances import FIELD, OWN_FIELDS
from coseg.io.labels import FIELDS, own_fields
from coseg.scene import Scene


def read_scene(
    path: str | Path, *, units: str | None = None, up: str | None = None, columns: Sequence[str] | None = None
) -> Scene:
    """Read a file, or a Pointcept or S3DIS folder, with every row and field.

    Args:
        units, up: Keys of `UNITS` and `UP_AXES`. By default they are what the file states, or else guessed.
        columns: A name for each column of a text, NumPy or .bin file, in place of its header or our guess.

    Raises `FileError` if the file is missing, empty, damaged, or has more than `MAX_POINTS` points.
    """
    path = Path(path)
    with _explained(path):
        scene = _read(path, columns)
        stated = scene.known_frame.updated("file", **scene.notes.frame)
    return replace(scene, known_frame=stated.updated("given", units, up), guess_frame=True)


def with_label_file(scene: Scene, path: str | Path) -> Scene:
    """The scene with the labels of a .label, .txt or .npy file, which has one for each row, as `label`.

    Labels and instance ids that the scene had stay in it under other names.
    """
    path = Path(path)
    with _explained(path):
        added, notes = label_files.read(path, len(scene))
    columns = scene.columns
    for name in list(columns):
        if name.lower() in (*added, *FIELDS, *OWN_FIELDS, *(own_fields(scene) or ())):
            columns[free_name(name, columns)] = columns[name]
            del columns[name]
    return replace(
        scene,
        fields=to_rows(columns | added),
        notes=replace(scene.notes, names=notes.names),
        attachments=(*scene.attachments, path),
    )


def _read(path: Path, columns: Sequence[str] | None) -> Scene:
    size, name = path.stat().st_size, formats.format_of(path)
    if name is None and path.is_dir():
        raise FileError(f"{path}: the folder holds no scene, or more than one. Check the path.")
    if name is None:
        raise FileError(f"{path}: this kind of file is not known. Use one of {', '.join(formats.SUFFIXES)}.")
    if not path.is_dir() and not (size and path.is_file()):
        raise FileError(f"{path}: the file is empty. Copy or export it again.")
    options = {"columns": list(columns)} if columns and name in formats.TAKE_COLUMNS else {}
    scene = replace(formats.module(name).read(path, **options), format=name)
    check_count(len(scene))
    if scene.vectors(*"xyz", rows=slice(0)) is None:
        raise ValueError("it has no fields named x, y and z. Rename those that hold the coordinates")
    if not np.isfinite(scene.coordinates(slice(1))).all() and not scene.valid.any():
        raise FileError(f"{path}: no point has finite coordinates. Export the scan again.")
    if scene.mesh and not 0 <= scene.mesh.triangles.min() <= scene.mesh.triangles.max() < len(scene):
        raise ValueError("a face refers to a vertex that it does not have")
    if not formats.has_room(name):
        return _with_companion(scene)
    if name not in formats.NOTES_IN_HEADER and (notes := sidecar.read(path)):
        return replace(scene, notes=notes, attachments=(*scene.attachments, sidecar.path_for(path)))
    return scene


def _with_companion(scene: Scene) -> Scene:
    """The scene with the labels that fspcs wrote beside it, if they are for these very points."""
    path = formats.companion(scene.path)
    if not path.is_file():
        return scene
    with _explained(path):
        labelled = _read(path, None)
    same = np.array_equal(labelled.coordinates(), scene.coordinates(), equal_nan=True)
    if not same or own_fields(labelled) != FIELDS:
        return replace(scene, remarks=(*scene.remarks, f"{path} holds no labels for these points."))
    added = {name: values for name, values in labelled.columns.items() if name.startswith((*FIELDS, FIELD))}
    return replace(
        scene,
        fields=to_rows(scene.columns | added),
        notes=labelled.notes,
        attachments=(*scene.attachments, path),
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            yield
    except (CosegError, KeyboardInterrupt, SystemExit):
        raise
    except MemoryError as error:
        raise FileError(f"{path}: it does not fit in memory, or is damaged. Split it into tiles.") from error
    except BaseException as error:  # the libraries raise all sorts, and a panic in Rust is no Exception
        if isinstance(error, OSError) and error.strerror:
            raise FileError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
        fault = "".join(c if c.isprintable() else " " for c in str(error))[:300].rstrip(". ")
        if type(error) is not ValueError:
            fault = f"it is damaged or cut off ({type(error).__name__}: {fault})"
        elif ". " in fault:  # it names its own remedy
            raise FileError(f"{path}: {fault}.") from error
        raise FileError(f"{path}: {fault}. Copy or export the file again.") from error
