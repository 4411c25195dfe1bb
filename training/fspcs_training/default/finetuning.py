"""Adapting the default weights to a team's labelled scenes, and measuring what that gains."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import nn

from coseg import CosegError, EncodedScene, LabelError, Scene, Segmenter
from coseg.encoders.cloud import make_cloud
from coseg.encoders.context import in_context
from coseg.encoders.context.network import ContextNetwork
from coseg.models.default import DefaultModel
from fspcs_training.datasets.labelled import LabelledScene
from fspcs_training.default.annotator import Annotator, Concept
from fspcs_training.default.context import context_losses, labelled_targets
from fspcs_training.default.episodes import head_losses
from fspcs_training.default.loop import train
from fspcs_training.default.restyling import with_readings
from fspcs_training.default.room import ROWS, Room

_FEWEST_SCENES, _SHOTS, _DRAWS, _DABS = 3, 3, 3, 3


def finetune(segmenter: Segmenter, scenes: Iterable[LabelledScene], out: Path, steps: int) -> Iterator[str]:
    """Train on three scenes in four, write the weights, and compare on the others. Yields lines to show."""
    model = segmenter.model
    if not isinstance(model, DefaultModel) or not model.weights.context:
        raise CosegError("These weights have no context network to adapt. Leave out --model.")
    if not model.knows_image_model:
        raise CosegError(
            f"Only weights for {model.weights.image_model} can be adapted. Leave out --image-model."
        )
    rooms: dict[str, Room] = {}
    names: dict[int, str] = {}
    for scene in scenes:
        if (scene.labels[scene.scene.valid] > 0).any():
            names |= {key: scene.names[key] for key in np.unique(scene.labels[scene.labels > 0]).tolist()}
            rooms[scene.name] = as_room(segmenter.encode(scene.scene), scene.labels, list(names))
            yield f"{scene.name}: encoded"
        else:
            yield f"{scene.name}: left out, as it has no class"
    if len(rooms) < _FEWEST_SCENES:
        raise LabelError(
            f"Fine-tuning needs {_FEWEST_SCENES} scenes with classes, not {len(rooms)}. Label more."
        )
    held_out = np.random.default_rng(0).permutation(sorted(rooms))[: (len(rooms) + 2) // 4].tolist()
    tests, lessons = [rooms.pop(name) for name in held_out], list(rooms.values())

    context, head = _with_more_kinds(model.weights.context, len(names)), copy.deepcopy(model.head).cpu()
    both = nn.ModuleList([context, head])
    start = copy.deepcopy(both.state_dict())
    losses = context_losses(context, [labelled_targets(room, len(names)) for room in lessons])
    yield from (f"Context network: {line}" for line in train(context, losses, steps=steps, rate=2e-3))
    families = [[kind] for kind in range(1, len(names) + 1)]
    losses = head_losses(head, with_readings(lessons, context), families, hardship=1)
    yield from (f"Head: {line}" for line in train(head, losses, steps=(steps + 1) // 2, rate=3e-4))
    # A few scenes are soon learned by heart. Weights halfway back do better on others than either end.
    both.load_state_dict({name: (value + start[name]) / 2 for name, value in both.state_dict().items()})
    replace(model.weights, head=head, context=context).save(out)

    adapted = Segmenter(out, device=segmenter.device)
    before = _figures(segmenter, lessons, tests, len(names))
    lessons, tests = (
        [_read_again(room, context, adapted.encoder) for room in part] for part in (lessons, tests)
    )
    yield f"Wrote {out}, trained on {len(lessons)} scenes. Held out: {', '.join(held_out)}."
    yield from _table(list(names.values()), before, _figures(adapted, lessons, tests, len(names)))


def as_room(encoded: EncodedScene, labels: np.ndarray, ids: list[int]) -> Room:
    """A sample of the annotated rows, with the classes numbered from 1 in the order of `ids`."""
    rows = np.flatnonzero((labels >= 0) & encoded.scene.valid)
    rows = np.random.default_rng(0).permutation(rows)[: max(ROWS, 8 * len(encoded.superpoints))]
    cloud, (values, index) = make_cloud(encoded.scene), np.unique(labels[rows], return_inverse=True)
    kind = np.array([[0, *ids].index(value) for value in values])[index]
    scene = Scene.from_arrays(cloud.points[cloud.voxel_of_row].numpy()[rows])
    sample = replace(encoded, scene=scene, superpoint_of_row=encoded.superpoint_of_row[rows])
    return Room(sample, kind, encoded.superpoints.regions[3][sample.superpoint_of_row], 0 * kind, cloud.unit)


def _with_more_kinds(network: ContextNetwork, count: int) -> ContextNetwork:
    wider = ContextNetwork(replace(network.config, kinds=network.config.kinds + count))
    state = network.state_dict()
    state["kinds.weight"] = nn.functional.pad(state["kinds.weight"], (0, 0, 0, count))
    state["kinds.bias"] = nn.functional.pad(state["kinds.bias"], (0, count))
    wider.load_state_dict(state)
    return wider


def _read_again(room: Room, context: ContextNetwork, encoder: str) -> Room:
    """As if encoded by the new weights. The image model's part is the same."""
    superpoints = in_context(room.encoded.superpoints, context)
    return replace(room, encoded=replace(room.encoded, superpoints=superpoints, encoder=encoder))


def _figures(model: Segmenter, lessons: list[Room], tests: list[Room], classes: int) -> np.ndarray:
    """(2, classes) IoU on the tests: from some finished scenes, and from a few dabs of their own."""
    rng, ids = np.random.default_rng(0), np.arange(1, classes + 1)[:, None]
    counts = np.zeros((2, 2, classes))
    for _ in range(_DRAWS):
        shown = [lessons[index] for index in rng.permutation(len(lessons))[:_SHOTS]]
        finished = model.learn([(room.encoded, room.kind) for room in shown])
        for room in tests:
            annotator = Annotator(room, [Concept((kind,)) for kind in range(1, classes + 1)], rng)
            for kind in np.repeat(ids, _DABS).tolist():
                annotator.stroke(kind)
            dabbed = model.learn([(room.encoded, annotator.labels)])
            # A class that a draw does not show cannot be found, with any weights.
            for row, support in enumerate((finished, dabbed)):
                found = model.segment(room.encoded, support).labels == ids
                wanted = (room.kind == ids) & np.isin(ids, support.classes)
                counts[:, row] += (found & wanted).sum(axis=1), (found | wanted).sum(axis=1)
    present = np.isin(ids[:, 0], np.concatenate([room.kind for room in tests]))
    return np.where((counts[1] > 0) & present, counts[0] / counts[1].clip(1), np.nan)


def _table(names: list[str], before: np.ndarray, after: np.ndarray) -> Iterator[str]:
    figures = np.ma.masked_invalid(100 * np.stack([before[0], after[0], before[1], after[1]], axis=1))
    width = max(map(len, [*names, "IoU, %"]))
    yield f"{'IoU, %':{width}}  {f'From {_SHOTS} scenes':>16}{f'From {_DABS} dabs':>16}"
    yield f"{'':{width}}  " + f"{'before':>8}{'after':>8}" * 2
    means = figures.mean(axis=0)
    for name, row in zip([*names, "Mean"], [*figures, means], strict=True):
        if row.count():
            yield f"{name:{width}}  " + "".join(
                f"{'-':>8}" if x is None else f"{x:8.1f}" for x in row.tolist()
            )
    if means[1::2].mean() <= means[::2].mean():
        yield "The new weights are no better. Keep the old ones, or label more scenes first."
