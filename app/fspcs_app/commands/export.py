"""`fspcs export`: converting labelled scenes for other programs."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

import coseg
from coseg import FileError, FileLabels, LabelError, Scene, Source
from coseg.io import formats
from coseg.io.export import LABEL_EXPORTS, OBJECT_EXPORTS
from coseg.io.instances import OWN_FIELDS
from coseg.io.labels import own_fields
from fspcs_app.commands import console, options
from fspcs_app.commands.console import Outcome
from fspcs_app.commands.naming import Inputs, plan_outputs


def export(
    scenes: options.Scenes,
    out: options.Out,
    to: Annotated[
        str, Option("--format", metavar="NAME", help=f"One of {', '.join(coseg.EXPORTS)}.")
    ] = "ply",
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A .label, .txt or .npy with one scene's labels.")
    ] = None,
    label_field: options.LabelField = None,
    unlabelled: options.Unlabelled = -1,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="CLASS=N", help="Renumber a class. Repeat for more.")
    ] = None,
    predictions: Annotated[bool, Option(help="Whether predicted labels are exported too.")] = True,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier exports.")] = False,
    units: options.Units = None,
    up: options.Up = None,
    columns: options.Columns = None,
) -> None:
    """Write labelled scenes as other programs expect them, each with its class table.

    Example: fspcs export --format pointcept --out dataset/train labelled/
    """
    outputs = plan_outputs(scenes, out, to)
    if labels and len(outputs) > 1:
        raise coseg.CosegError(
            f"{labels}: holds the labels of one scene, not of {len(outputs)}. Give one scene."
        )
    inputs = Inputs(list(outputs))

    def one(path: Path) -> Outcome:
        try:
            inputs.protect(outputs[path])
            scene = coseg.read_scene(path, units=units, up=up, columns=options.split_names(columns))
            scene = coseg.with_label_file(scene, labels) if labels else scene
            found = coseg.read_labels(scene, unlabelled, field=label_field, predicted=predictions)
            return Outcome("written", _export(scene, found, outputs[path], to, ids or [], overwrite))
        except coseg.CosegError as error:
            return Outcome("failed", str(error))

    with console.following("Exported", len(outputs)) as tally:
        for path in outputs:
            tally.add(one(path))


def _export(
    scene: Scene, found: FileLabels | None, output: Path, to: str, ids: list[str], overwrite: bool
) -> str:
    """Write the scene with the labels that were found in it, and return a summary."""
    if found is None:
        if to in LABEL_EXPORTS:
            raise LabelError(
                f"{scene.path}: has no labels to export. Segment it first, or give --label-field."
            )
        found = FileLabels(np.full(len(scene), -1), np.zeros(len(scene), np.uint8), {})
    for path in (output, formats.companion(output)) if to == "same" else (output,):
        if path.exists() and not overwrite:
            raise FileError(f"{path}: exists. Give --overwrite to replace it, or change --out.")
    labels, names = _renumbered(found, ids, scene.path)
    confidence, own = (labels >= 0).astype(np.float32), own_fields(scene)
    if own and (stored := scene.column(own[1])) is not None:
        confidence = np.where(found.sources == Source.PREDICTED, stored, confidence)
    values = {"labels": labels, "confidence": confidence, "sources": found.sources}
    objects = _objects(scene, found.labels, labels, confidence, to)
    coseg.export_scene(output, scene, to, **values, objects=objects, names=names)

    parts = [f"{len(scene):,} points", f"{np.count_nonzero(labels >= 0):,} labelled"]
    if predicted := np.count_nonzero(found.sources == Source.PREDICTED):
        parts.append(f"{predicted:,} of those predicted")
    if objects is not None or to in OBJECT_EXPORTS:
        parts.append(
            f"{len(objects):,} objects" if objects else "no objects, as no labelled row has an instance id"
        )
    if lost := coseg.lost_fields(scene, to):
        parts.append(f"this format has no room for {', '.join(lost)}")
    return f"{output}: {'; '.join(parts)}"


def _objects(
    scene: Scene, old: np.ndarray, labels: np.ndarray, confidence: np.ndarray, to: str
) -> "coseg.Objects | None":
    """The objects among (N,) labels before and after renumbering, each scored by its mean confidence.

    Another program's field of ids goes into a file of points as it is, like any other field.
    """
    if to not in OBJECT_EXPORTS and scene.column(*OWN_FIELDS) is None:
        return None
    instances = coseg.read_instances(scene, old)
    objects = coseg.Objects.fit(scene, labels, np.zeros_like(labels) if instances is None else instances)
    return replace(objects, scores=np.bincount(objects.places() + 1, confidence)[1:] / objects.row_counts())


def _renumbered(found: FileLabels, ids: list[str], path: Path) -> tuple[np.ndarray, dict[int, str]]:
    """(N,) labels and their names after changes such as "chair=5" or "1=64", all made at once."""
    by_name, changes = {name.casefold(): key for key, name in found.names.items()}, {}
    for change in ids:
        old, _, new = change.rpartition("=")
        if not new.isdecimal() or int(new) >= 2**31 or not (old.isdecimal() or old.casefold() in by_name):
            known = ", ".join(found.names.values()) or "it has no names"
            raise LabelError(f"{path}: --id {change} is not CLASS=NUMBER for one of its classes ({known}).")
        changes[by_name[old.casefold()] if old.casefold() in by_name else int(old)] = int(new)
    labels = found.labels.copy()
    for old_key, new_key in changes.items():
        if new_key > 0 and new_key not in changes and (found.labels == new_key).any():
            raise LabelError(
                f"{path}: class {new_key} is in use. Add --id {new_key}={new_key} to merge into it."
            )
        labels[found.labels == old_key] = new_key
    names = {changes[key]: name for key, name in found.names.items() if changes.get(key)}
    return labels, {key: name for key, name in found.names.items() if key not in changes} | names
