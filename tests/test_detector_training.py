"""From prepared rooms to boxes in a user's scene."""

import json
import shutil

import numpy as np
import pytest
import torch
from detector_samples import TINY, TOYS, tiny_detector, tiny_settings, toy_room
from PIL import Image, ImageColor
from safetensors.torch import load_file

import coseg
from coseg.detector import Detector, rooms
from coseg.detector.prototypes import Examples
from coseg.objects import box_iou
from fspcs_app.project.classes import PALETTE
from fspcs_assets import DEFAULT_WEIGHTS
from fspcs_training.detection import commands
from fspcs_training.detection.dataset import write_dataset

BRIEF = ("schedule.epochs=1", "repeats=1", "extra_copies=0", "support_stage.epochs=0")
LONGER = ("schedule.epochs=4", "repeats=12", "extra_copies=2", "support_stage.epochs=1")


def train(data, out, *changes):
    return "\n".join(commands.train(tiny_settings(*changes), data, out, "cpu"))


def evaluate(run, data, out, **values):
    list(commands.evaluate(values, run / commands.DETECTOR, data, out, "cpu"))
    return json.loads((out / commands.RESULTS).read_text())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Three of the 12 training rooms have a locker, the novel class, as do the 6 for validation."""
    folder, contents = tmp_path_factory.mktemp("data"), [(), (0, 1), (0, 1, 1), (0, 0, 1)] * 2 + [(0,)]
    contents += [(0, 1, 2)] * 9
    write_dataset(folder, TOYS, ((str(n), n >= 12, toy_room(n, held)) for n, held in enumerate(contents)))
    return folder


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(data, folder, *LONGER)
    return folder


@pytest.fixture(scope="module")
def detector(run):
    return Detector.load(run / commands.DETECTOR, "cpu")


def test_three_shots_teach_a_novel_class(run, data, tmp_path):
    results = evaluate(run, data, tmp_path)
    assert results["novel"] == ["locker"]
    assert results["means"]["novel"] == results["classes"]["locker"]
    assert results["means"]["novel"]["AP25"] > 70
    assert results["means"]["base"]["AP25"] > 70


def test_the_detector_keeps_the_shots_of_the_novel_classes_alone(detector):
    assert detector.examples.classes.tolist() == [2, 2, 2]
    torch.testing.assert_close(detector.network.voting.bank.prototypes.norm(dim=1), torch.ones(8))


def test_the_support_stage_leaves_the_regressor_and_batch_norm_alone(run):
    before, after = load_file(run / "main/last.safetensors"), load_file(run / commands.DETECTOR)
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert {"head.classifier.weight", "head.layers.0.weight", "voting.bank.prototypes"} <= changed
    assert not {"head.regressor.weight", "head.layers.1.weight", "head.attention.norm.bias"} & changed


def test_a_turned_raised_scene_of_several_rooms_with_invalid_rows(detector):
    angle, toys = 0.4, [toy_room(50 + number) for number in range(3)]
    shifts = [np.array([30.0 * number + 500, 0, 40 + 3 * number]) for number in range(3)]
    points = np.concatenate(
        [rooms.turned(toy.points, angle) + s for toy, s in zip(toys, shifts, strict=True)]
    )
    scene = coseg.Scene.from_arrays(np.vstack([points, [np.nan, 0, 0], [1e6, 0, 0]]))
    truth = np.concatenate([toy.boxes for toy in toys]).astype(float)
    truth[:, :3] = rooms.turned(truth[:, :3], angle) + np.repeat(shifts, 3, axis=0) - scene.origin
    truth[:, 6] = angle

    found = detector.detect(scene)
    iou = box_iou(np.array([one.box for one in found]), truth)
    right = [
        one.name == TOYS.names[row.argmax() % 3] and row.max() > 0.25
        for one, row in zip(found, iou, strict=True)
    ]
    assert len(set(iou.argmax(axis=1)[right])) >= 7
    assert len(found) <= 12
    assert [one.box[6] for one in found] == pytest.approx([angle] * len(found), abs=0.03)
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)


@pytest.mark.parametrize("points", [toy_room(0, ()).points, np.zeros((1, 3)), np.full((5, 3), np.nan)])
def test_a_scene_without_objects_gives_an_empty_list(detector, points):
    assert detector.detect(coseg.Scene.from_arrays(points)) == []


def test_a_run_that_stopped_between_its_stages_ends_the_same(data, run, tmp_path):
    shutil.copytree(run / "main", tmp_path / "main")
    said = train(data, tmp_path, *LONGER)
    assert "4 of 4 epochs are already done" in said
    torch.testing.assert_close(load_file(tmp_path / commands.DETECTOR), load_file(run / commands.DETECTOR))


@pytest.mark.parametrize(("method", "classes"), [("meta", 3), ("knn", 3), ("votenet", 0)])
def test_the_comparisons_through_the_commands(fspcs, data, tmp_path, method, classes):
    changes = [f"--set={change}" for change in (*TINY, *BRIEF, f"network.method={method}")]
    assert fspcs("train", "fs-generated", "--data", data, "--out", "run", "--shots", 2, *changes)[0] == 0
    loaded = Detector.load("run/detector.safetensors")
    assert (loaded.network.voting.bank, loaded.config.shots) == (None, 2)
    assert len(loaded.examples.classes.unique()) == classes
    as_knn = ["--set", "method=knn"] * (method == "votenet")
    _, printed, _ = fspcs(
        "evaluate", "--model", "run/detector.safetensors", "--data", data, "--out", "scores", *as_knn
    )
    assert "mean of novel classes" in printed
    assert json.loads((tmp_path / "scores/results.json").read_text())["method"] == method.replace(
        "votenet", "knn"
    )


def test_knn_names_each_box_after_the_nearest_example():
    plain, points = (
        tiny_detector("network.method=knn"),
        toy_room(0).sampled(512, np.random.default_rng(0)).points,
    )
    with torch.no_grad():
        seen = plain.network.head.layers(plain.network.propose(torch.tensor(points[None])).features[0])
    examples = Examples(torch.stack([-seen.mean(dim=0), seen.mean(dim=0)]), torch.tensor([0, 2]))
    probabilities = Detector(plain.network, TOYS.names, examples).candidates(points).probabilities
    assert np.unique(probabilities, axis=0).tolist() == [[0, 0, 1]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("fold=1", "no fold 1"),
        ("shots=4", "3 of the novel class locker"),
        ("points=50", "more centres than there are points"),
        ("network.seed_width=30", "multiples of 4"),
        ("network.assignment=hardly", "network.assignment: Input should be 'hard'"),
        ("network.bank=3", "network.bank: there is no such setting"),
    ],
)
def test_a_bad_setting_is_named_before_any_work(data, tmp_path, change, message):
    with pytest.raises(coseg.CosegError, match=message):
        train(data, tmp_path / "run", change)
    assert not (tmp_path / "run").exists()


def test_nothing_is_overwritten_or_scored_with_the_wrong_things(data, run, tmp_path):
    with pytest.raises(coseg.FileError, match="is different"):
        train(data, run, *BRIEF)
    with pytest.raises(coseg.FileError, match="not an empty folder"):
        train(data, data, *BRIEF)
    with pytest.raises(coseg.FileError, match="not an empty folder"):
        evaluate(run, data, run)
    with pytest.raises(coseg.CosegError, match="scored as it was trained"):
        evaluate(run, data, tmp_path, shots=1)
    with pytest.raises(coseg.CosegError, match="KNN needs a plain VoteNet"):
        evaluate(run, data, tmp_path, method="knn")
    with pytest.raises(coseg.FileError, match="detector weights are needed"):
        Detector.load(DEFAULT_WEIGHTS)


def test_the_primitives_command(fspcs, run, tmp_path):
    toy = toy_room(60)
    np.savetxt(tmp_path / "room.xyz", toy.points)
    arguments = ("primitives", tmp_path / "room.xyz", "--out", tmp_path, "--units", "m", "--up", "z")
    trained = (*arguments, "--model", run / commands.DETECTOR, "--radius", 0.3, "--min-points", 3)

    def primitives(*options):
        assert fspcs(*trained, *options)[0] == 0
        pixels = np.asarray(Image.open(tmp_path / "room.primitives.png"))[:, :1100]
        boxes = json.loads((tmp_path / "room.primitives.json").read_text())["objects"]
        assert (pixels == ImageColor.getrgb(PALETTE[0])).all(axis=-1).any() == bool(boxes)
        return boxes

    def lies_on_the_floor(box):
        return box["centroid"]["z"] + box["dimensions"]["height"] / 2 < 0.05

    inside = primitives("--similarity", 0.5)
    assert len({box["name"] for box in inside}) > 1
    for box in inside:
        assert 0.5 <= box["score"] <= 1
        assert np.linalg.norm(toy.boxes[:, :2] - list(box["centroid"].values())[:2], axis=1).min() < 0.7
    assert not any(map(lies_on_the_floor, inside))
    assert "exists. Add --overwrite" in fspcs(*trained)[2]
    everywhere = primitives("--overwrite", "--similarity", 0, "--everywhere")
    assert any(map(lies_on_the_floor, everywhere))
    assert sum(box["points"] for box in everywhere) > 1.5 * sum(box["points"] for box in inside)
    assert primitives("--overwrite", "--similarity", 1) == []

    tiny_detector("network.method=meta").checkpoint().save(tmp_path / "meta.safetensors")
    assert "has no bank" in fspcs(*arguments, "--overwrite", "--model", "meta.safetensors")[2]
