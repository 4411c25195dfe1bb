"""Writing a scene back with labels, in its own format or another, without touching what was read."""

import filecmp
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from coseg.errors import FileError
from coseg.io import formats, ply, sidecar
from coseg.io.atomic import atomic_write
from coseg.io.columns import Columns, free_name, narrowed
from coseg.io.instances import with_instances
from coseg.io.labels import FIELDS, FIELDS_BY_FORMAT, label_columns, with_labels
from coseg.notes import Notes
from coseg.scene import RGB, Scene


def write_scene(
    path: str | Path,
    scene: Scene,
    *,
    labels: np.ndarray,
    confidence: np.ndarray,
    sources: np.ndarray,
    instances: np.ndarray | None = None,
    names: Mapping[int, str] | None = None,
    run: str = "",
) -> list[Path]:
    """Write the scene's rows and fields plus (N,) labels, confidence and `Source` values, atomically.

    `path` ends in .ply, in .csv, or like the scene's own file. A format with no room for labels is copied,
    and gets `<path>.ply` beside it. No file that the scene was read from is ever overwritten.

    Args:
        instances: (N,) instance ids, 0 for none. Without them, any that the file has stay as they are.
        names: Replaces the file's class table.
        run: Comes back as `scene.notes.run`.

    Returns:
        What was written: `path`, and any files that belong with it.
    """
    path = Path(path)
    values, notes = label_columns(scene, labels, confidence, sources), notes_for(scene, names, run)
    suffix = path.suffix.lower()
    name = formats.BY_SUFFIX.get(suffix)
    if suffix == scene.path.suffix.lower() or (scene.path.is_dir() and not name):
        name = scene.format or name
    if name and name == scene.format and not formats.has_room(name):
        if suffix == scene.path.suffix.lower() or scene.path.is_dir():
            return _copy_with_companion(path, scene, labelled_columns(scene, "ply", values, instances), notes)
    elif name and (name == scene.format or suffix in (".ply", ".csv")):
        return save(path, name, scene, labelled_columns(scene, name, values, instances), notes)
    own = (
        f", {scene.path.suffix}"
        if scene.format and scene.path.suffix.lower() not in (".ply", ".csv", "")
        else ""
    )
    raise FileError(f"{path}: this scene cannot be written as such a file. Use .ply{own} or .csv.")


def labelled_columns(
    scene: Scene, name: str, values: list[np.ndarray], instances: np.ndarray | None
) -> Columns:
    """The scene's columns with `label_columns` and any instance ids, as the module of this name has them."""
    columns = with_labels(scene, FIELDS_BY_FORMAT.get(name, FIELDS), values)
    return columns if instances is None else with_instances(scene, columns, name, np.asarray(instances))


def notes_for(scene: Scene, names: Mapping[int, str] | None, run: str = "") -> Notes:
    """A guessed frame is left out, so that it is never mistaken for a fact."""
    frame, known = scene.known_frame, dict[str, str]()
    if frame.units_from in ("given", "file"):
        known |= {"units": frame.units} | ({"height_units": frame.height_units} if frame.height_units else {})
    if frame.up_from in ("given", "file"):
        known["up"] = frame.up
    return Notes({int(key): name for key, name in (names or scene.notes.names).items()}, known, run)


def save(path: Path, name: str, scene: Scene, columns: Columns, notes: Notes) -> list[Path]:
    """Write columns with the module of this name: as the scene's file was if it is of that format."""
    inside = [path / file.name for file in scene.attachments] if path.is_dir() else []
    refuse_inputs(scene, [path, sidecar.path_for(path), *inside])
    extras = scene.extras
    if name != scene.format or (
        name == "text" and path.suffix.lower() == ".csv" != scene.path.suffix.lower()
    ):
        columns, extras = _converted(name, scene, columns)
    formats.module(name).save(path, columns, extras, notes)
    if name in formats.NOTES_IN_HEADER:
        return [path]
    sidecar.write(path, notes)
    return [path] if path.is_dir() else [path, sidecar.path_for(path)]


def refuse_inputs(scene: Scene, outputs: Iterable[Path]) -> None:
    inputs = [path for path in (scene.path, *scene.attachments) if path.exists()]
    for output in outputs:
        if output.exists() and any(map(output.samefile, inputs)):
            raise FileError(f"{output}: the output would overwrite the input. Choose another name or folder.")


def with_byte_colors(scene: Scene, columns: Columns) -> Columns:
    """x, y, z and 8-bit red, green and blue first, where other programs look. Deeper colour stays too."""
    first = {axis: np.asarray(scene.column(axis)) for axis in "xyz"}
    rest = {name: values for name, values in columns.items() if name.lower() not in first}
    if scene.colors is not None:
        first |= dict(zip(RGB, scene.colors.T, strict=True))
    for name, values in rest.items():
        if name.lower() not in first:
            first[name] = values
        elif not np.array_equal(values, first[name.lower()]):
            first[free_name(f"{name}_original", [*first, *rest])] = values
    return first


def ply_extras(scene: Scene) -> ply.Extras:
    """A binary PLY's extras with the scene's triangles."""
    extras = ply.Extras()
    if scene.mesh:
        faces = np.empty(len(scene.mesh.triangles), [("length", "u1"), ("corners", "<i4", 3)])
        faces["length"], faces["corners"] = 3, scene.mesh.triangles
        properties = ["property list uchar int vertex_indices"]
        extras.elements.append(ply.Element("face", len(faces), properties, faces.tobytes()))
    return extras


def _converted(name: str, scene: Scene, columns: Columns) -> tuple[Columns, object]:
    """Columns and extras for a format other than the scene's own."""
    if name == "text":
        columns = {key: v for key, v in columns.items() if v.dtype.kind != "O" or isinstance(v[0], str)}
        # As doubles, which is how they are read again. A spreadsheet would run a title like a formula.
        columns |= {
            key: values.astype(float) for key, values in columns.items() if key.lower() in ("x", "y", "z")
        }
        if scene.column("rgb", "rgba") is not None:
            columns = with_byte_colors(scene, columns)
        titles = {key: f"'{key}" for key in columns if key.startswith(("=", "+", "-", "@"))}
        return columns, formats.module(name).Extras(titles=titles)
    columns = {key: v for key, v in with_byte_colors(scene, columns).items() if v.dtype.kind in "biuf"}
    return (_fit_ply(columns), ply_extras(scene)) if name == "ply" else (columns, None)


def _fit_ply(columns: Columns) -> Columns:
    """PLY has names of one word, and no 64-bit integers, 16-bit floats or booleans."""
    fitted: Columns = {}
    for name, values in columns.items():
        word = re.sub(r"[\s\x00-\x1f]", "_", name)
        word = word if word == name else free_name(word, [*columns, *fitted])
        kind = values.dtype.str[1:]
        if kind in ("i8", "u8") and not -(2**53) <= values.min() <= values.max() <= 2**53:
            fitted[f"{word}_high"] = (values >> 32).astype(f"{kind[0]}4")
            fitted[f"{word}_low"] = values.astype("u4")
        elif kind in ("i8", "u8", "b1"):
            fitted[word] = narrowed(values.astype(float))
        else:
            fitted[word] = values.astype("f4") if kind == "f2" else values
    return fitted


def _copy_with_companion(path: Path, scene: Scene, columns: Columns, notes: Notes) -> list[Path]:
    """Copy the scene's files, with textures and the like in their places, and write the PLY beside them."""
    source, target = (scene.path, path) if scene.path.is_dir() else (scene.path.parent, path.parent)
    copies = {
        file: target / file.relative_to(source)
        for file in scene.attachments
        if file.is_relative_to(source) and ".." not in file.relative_to(source).parts
        if file != formats.companion(scene.path)
    }
    for file, copy in copies.items():  # another scene's texture may have the same name
        if copy.exists() and not filecmp.cmp(file, copy, shallow=False):
            raise FileError(f"{copy}: exists, and differs from {file}. Write this scene to another folder.")
    refuse_inputs(scene, [path])
    beside = save(formats.companion(path), "ply", scene, columns, notes)
    missing = {file: copy for file, copy in copies.items() if not copy.exists()}
    for file, copy in (missing | ({} if scene.path.is_dir() else {scene.path: path})).items():
        with atomic_write(copy) as written, file.open("rb") as read:
            shutil.copyfileobj(read, written)
    return [path, *beside, *([] if scene.path.is_dir() else copies.values())]
