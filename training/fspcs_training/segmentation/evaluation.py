"""The paper's benchmark, for any checkpoint."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

import coseg
from coseg.checkpoint import configuration_of, open_checkpoint
from coseg.devices import choose_device, memory_advice
from coseg.io.atomic import atomic_write
from coseg.models.paper_network import PaperNetwork, Setting
from fspcs_training.prepared import require_empty, write_json
from fspcs_training.progress import counted
from fspcs_training.segmentation.blocks import Blocks
from fspcs_training.segmentation.episodes import Drawn, Sample, Sampler, truth_of
from fspcs_training.segmentation.learner import Learner
from fspcs_training.segmentation.metrics import Overlaps
from fspcs_training.segmentation.pictures import picture
from fspcs_training.settings import checked, merged

VERSION = 1  # of results.json
_NETWORK = {"backbone", "head"}
Predict = Callable[[Drawn], np.ndarray]


class Evaluation(Setting, frozen=True):
    """`episodes` is for each choice of classes, and `pictures` for the whole test."""

    episodes: PositiveInt | None = None
    pictures: NonNegativeInt = 12


def evaluate(
    values: Mapping[str, Any], model: Path, data: Path, out: Path, device: str | None
) -> Iterator[str]:
    """Write results.md, results.json and pictures, and yield the table's lines."""
    require_empty(out)
    blocks, is_default = Blocks.open(data), configuration_of(model) == "default"
    test, predict, seen = (_default_model if is_default else _paper_model)(values, model, blocks, device)
    sampler, overlaps = Sampler(blocks, test), Overlaps()
    episodes = sampler.test_episodes(test.episodes or (1000 if test.ways == 1 else 100))
    shown, pictures = set(np.linspace(0, len(episodes) - 1, test.pictures).round()), {}
    for number, episode in enumerate(counted(episodes, "Testing")):
        drawn = sampler.draw(episode)
        with memory_advice("Give fewer --points, or --device cpu"):
            found = predict(drawn)
        overlaps.add(drawn.classes, truth_of(drawn), found)
        if number in shown:
            pictures[f"pictures/episode-{number:05}.png"] = picture(drawn, found, blocks.names)

    tested = list(overlaps.counts)
    results = {
        "version": VERSION,
        "model": str(model),
        "data": str(data),
        "setting": test.model_dump(exclude={"episodes", "pictures", *(_NETWORK if is_default else ())}),
        "episodes": len(episodes),
        "miou": overlaps.mean(tested),
        "classes": [
            {"name": blocks.names[key], "iou": overlaps.iou(key), "base_class": key in seen}
            | dict(
                zip(("true_positives", "false_positives", "false_negatives"), counts.tolist(), strict=True)
            )
            for key, counts in overlaps.counts.items()
        ],
        "too_few_blocks": [blocks.names[key] for key in blocks.novel(test.fold) if key not in tested],
    }
    lines = list(_table(results, test))
    for name, content in {**pictures, "results.md": "\n".join([*lines, ""]).encode()}.items():
        with atomic_write(out / name) as file:
            file.write(content)
    write_json(out / "results.json", results)
    yield from lines


def _table(results: Mapping[str, Any], test: Evaluation) -> Iterator[str]:
    yield (
        f"Fold {test.fold}, {test.ways}-way {test.shots}-shot, {test.sampling} sampling of at most "
        f"{test.points:,} points, {results['episodes']:,} episodes."
    )
    yield from ("", "| Class | IoU, % |", "|---|---|")
    for row in results["classes"]:
        name = "".join(f"\\{c}" if c in "\\|<>[]*`" else c for c in " ".join(row["name"].split()))
        yield f"| {name}{' (a base class of this model)' * row['base_class']} | {row['iou']:.2f} |"
    yield f"| mean | {results['miou']:.2f} |"
    if count := len(results["too_few_blocks"]):
        yield from ("", f"Classes left out for too few blocks: {count}. results.json names them.")


def _paper_model(
    values: Mapping[str, Any], path: Path, blocks: Blocks, device: str | None
) -> tuple[Evaluation, Predict, list[int]]:
    """The test, how to answer an episode, and the ids of the classes that the model was trained on."""
    with open_checkpoint(path, "paper", "default") as checkpoint:
        trained = PaperNetwork.from_checkpoint(checkpoint)
    test = checked(Evaluation, merged(trained.setting.model_dump(), values))
    network, weights = PaperNetwork(test, trained.base_classes, blocks.width), trained.state_dict()
    old, new = trained.setting.head, test.head
    # A part can be switched off here, but not on, and the momentum acts only in training.
    untrained = new.calibration > old.calibration or new.momentum != old.momentum
    needed = network.state_dict()
    if untrained or any(name not in weights or weights[name].shape != needed[name].shape for name in needed):
        raise coseg.CosegError(
            f"{path}: its weights are for {trained.setting.ways} ways and {old}. "
            "Give the same change to fspcs train first."
        )
    network.load_state_dict({name: weights[name] for name in needed})
    learner = Learner(network.to(choose_device(device)).eval(), blocks.names)
    return test, learner.predict, learner.base


def _default_model(
    values: Mapping[str, Any], path: Path, blocks: Blocks, device: str | None
) -> tuple[Evaluation, Predict, list[int]]:
    """Each block is a small scene. It goes the way of any other, and has no context around it."""
    if _NETWORK & values.keys():
        raise coseg.CosegError(f"{path}: the default model has no settings for its head. Leave them out.")
    test, model = checked(Evaluation, values), coseg.Segmenter(path, device=device)

    def encode(sample: Sample) -> coseg.EncodedScene:
        colors = (255 * sample.inputs[:, :3]).round().astype(np.uint8)
        return model.encode(coseg.Scene.from_arrays(sample.inputs[:, 3:] * blocks.width, colors))

    def predict(drawn: Drawn) -> np.ndarray:
        # A support's mask says nothing of the episode's other classes.
        examples = [
            (encode(shot), np.where(shot.labels == key, way, -1), {way: ~np.isin(shot.labels, (key, -1))})
            for way, (key, shots) in enumerate(zip(drawn.classes, drawn.supports, strict=True), 1)
            for shot in shots
        ]
        if not any((labels > 0).any() for _, labels, _ in examples):  # sampling has missed every class
            return np.zeros_like(truth_of(drawn))
        support = model.learn(examples)
        return np.concatenate([model.segment(encode(query), support).labels for query in drawn.queries])

    return test, predict, []
