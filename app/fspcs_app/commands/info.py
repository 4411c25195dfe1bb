"""`fspcs info`: what a file holds, and what fspcs makes of it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import coseg
from coseg import Scene, Source
from fspcs_app.commands import console, options


def info(
    file: Annotated[Path, Argument(metavar="FILE", help="A scene.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
    units: options.Units = None,
    up: options.Up = None,
    columns: options.Columns = None,
) -> None:
    """Show a scene's rows, fields, extent and labels, and what is guessed about it."""
    scene = coseg.read_scene(file, units=units, up=up, columns=options.split_names(columns))
    for line in json.dumps(_describe(scene), indent=2).splitlines() if as_json else _as_lines(scene):
        console.say(line)


def _describe(scene: Scene) -> dict[str, Any]:
    """The facts as plain values, for JSON. `min` and `max` are file coordinates."""
    axes = [np.asarray(scene.column(axis))[scene.valid] for axis in "xyz"]
    low, high = (np.array([extreme(values) for values in axes], float) for extreme in (np.min, np.max))
    with np.errstate(over="ignore"):
        size = np.nan_to_num((high - low) * scene.frame.scales(low / 2 + high / 2))
    remarks = list(scene.remarks)
    try:
        labels = _labels(scene)
    except coseg.LabelError as error:
        labels = None
        remarks.append(str(error))
    return {
        "version": 1,
        "path": str(scene.path),
        "rows": len(scene),
        "invalid_rows": int(np.count_nonzero(~scene.valid)),
        "triangles": len(scene.mesh.triangles) if scene.mesh else 0,
        "fields": {name: values.dtype.name for name, values in scene.columns.items()},
        "extent": {"min": low.tolist(), "max": high.tolist(), "metres": size.tolist()},
        **asdict(scene.frame),
        "color": scene.colors is not None,
        "intensity": scene.intensity is not None,
        "labels": labels,
        "remarks": remarks,
    }


def _as_lines(scene: Scene) -> list[str]:
    facts = _describe(scene)
    extent, invalid = facts["extent"], facts["invalid_rows"]
    shading = "yes" if facts["color"] else "none; intensity instead" if facts["intensity"] else "none"
    table = [
        ("rows", f"{facts['rows']:,}" + (f", {invalid:,} without coordinates" if invalid else "")),
        *([("triangles", f"{facts['triangles']:,}")] if facts["triangles"] else []),
        ("fields", ", ".join(f"{name} ({kind})" for name, kind in facts["fields"].items())),
        *(
            (a, f"{low:.9g} to {high:.9g}")
            for a, low, high in zip("xyz", extent["min"], extent["max"], strict=True)
        ),
        ("size", " x ".join(f"{length:.4g}" for length in extent["metres"]) + " m"),
        ("frame", str(scene.frame)),
        ("colour", shading),
    ]
    if labels := facts["labels"]:
        table.append(("labels", f"in {labels['field']}; {labels['predicted']:,} predicted"))
        table += [("", f"{c['id']} {c['name']}".rstrip() + f": {c['rows']:,}") for c in labels["classes"]]
    table += [("note", remark) for remark in facts["remarks"]]
    return [facts["path"], *(f"  {title:<10}{text}" for title, text in table)]


def _labels(scene: Scene) -> dict[str, Any] | None:
    found = coseg.read_labels(scene, predicted=True)
    if found is None:
        return None
    names = {-1: "unlabelled", 0: "background"} | found.names
    counts = zip(*(values.tolist() for values in np.unique(found.labels, return_counts=True)), strict=True)
    return {
        "field": found.field,
        "predicted": int(np.count_nonzero(found.sources == Source.PREDICTED)),
        "classes": [{"id": key, "name": names.get(key, ""), "rows": rows} for key, rows in counts],
    }
