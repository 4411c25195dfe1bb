"""The paper's model and the detector on a GPU: the CPU's answers, also when memory is short."""

import json
from copy import deepcopy

import numpy as np
import pytest
import simulated_gpu
import torch
from detector_samples import TOYS, tiny_detector, tiny_settings
from detector_samples import toy_room as box_room
from safetensors.torch import load_file
from torch import nn
from toy_rooms import toy_room

import coseg
from coseg.detector import Detector
from coseg.detector.primitives import find_primitives
from coseg.models.paper_network import PaperNetwork, Setting
from fspcs_training import prepared, settings
from fspcs_training.detection import episodes
from fspcs_training.detection.dataset import write_dataset
from fspcs_training.detection.scenes import Batch
from fspcs_training.segmentation import learner
from fspcs_training.segmentation.blocks import Blocks
from fspcs_training.segmentation.episodes import Sampler

SMALL = {
    "points": 128,
    "backbone": {"widths": (16, 16, 16), "depths": (2, 1, 1), "reach": 0.08, "bins": 8, "drop_path": 0},
    "head": {"width": 16, "prototypes": 4, "layers": 1},
}


@pytest.fixture
def limit_memory(gpu):
    """Sets the most bytes that a tensor may take."""
    if gpu.type == "cuda":
        pytest.skip("only the simulated device's memory can be limited tensor by tensor")
    return lambda size: setattr(simulated_gpu.meter, "limit", size)


def paper_episode(data, kind):
    """A network with random weights, its dataset's classes, and a 2-way 2-shot episode."""
    torch.manual_seed(0)
    blocks = Blocks.open(data)
    setting = Setting(ways=2, shots=2, **settings.merged(SMALL, {"head": {"kind": kind}}))
    network = PaperNetwork(setting, [blocks.names[key] for key in blocks.base(0)], 1.0)
    sampler = Sampler(blocks, setting)
    return network, blocks.names, sampler.draw(sampler.episode(blocks.base(0)[:2], np.random.default_rng(0)))


def assert_same_step(model, batch, gpu):
    """The losses, gradients and running state of a training step, without what each device draws."""
    for module in model.train().modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
        elif isinstance(module, nn.MultiheadAttention):
            module.dropout = 0.0

    def step(model):
        losses = model(batch, 1)
        sum(losses.values()).backward()
        parts = losses.values(), (p.grad for p in model.parameters()), model.buffers()
        return [
            torch.cat([x.detach().cpu().flatten() for x in part if x.is_floating_point()]) for part in parts
        ]

    for found, expected in zip(step(deepcopy(model).to(gpu)), step(model), strict=True):
        assert (found - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("kind", ["correlations", "features", "prototype", "propagation"])
def test_an_episode_is_learned_from_and_answered_as_on_the_cpu(gpu, toy_data, kind):
    network, names, drawn = paper_episode(toy_data, kind)
    loss = learner.EpisodicLoss(network, names, ignored=[], background_weight=0.1)
    assert_same_step(loss, drawn, gpu)
    expected = loss.eval().predict(drawn)
    assert len(set(expected)) > 1
    assert np.mean(loss.to(gpu).predict(drawn) == expected) > 0.99


def scene_scores(weights, device):
    """(N, 4) for three classes, so that the last group of two ways is short."""
    points, colors, labels = toy_room(0)
    model = coseg.Segmenter(weights, device=device)
    encoded = model.encode(coseg.Scene.from_arrays(points, colors))
    support = model.learn([(encoded, np.where(labels <= 3, labels, -1))])
    return model.segment(encoded, support).superpoint_scores[encoded.superpoint_of_row]


def assert_same_scores(found, expected):
    assert expected.std(axis=0).min() > 0.005
    assert np.mean(np.abs(found - expected).max(axis=1) < 1e-3) > 0.99


def test_a_whole_scene_is_labelled_as_on_the_cpu(gpu, toy_data, tmp_path):
    paper_episode(toy_data, "correlations")[0].save(weights := tmp_path / "paper.safetensors")
    assert_same_scores(scene_scores(weights, gpu), scene_scores(weights, "cpu"))


def test_scenes_and_test_episodes_go_on_in_smaller_batches(gpu, limit_memory, toy_data, tmp_path):
    network, names, drawn = paper_episode(toy_data, "correlations")
    network.save(weights := tmp_path / "paper.safetensors")
    model = learner.Learner(network, names).eval()
    expected = model.predict(drawn)
    limit_memory(400_000)  # enough for the neighbours of one block
    with pytest.raises(torch.OutOfMemoryError):
        model.to(gpu)._embed(drawn.samples())
    assert np.mean(model.predict(drawn) == expected) > 0.99
    assert_same_scores(scene_scores(weights, gpu), scene_scores(weights, "cpu"))


@pytest.mark.parametrize("method", ["prototypical", "meta"])
def test_a_detector_learns_as_on_the_cpu(gpu, method):
    # Each class has one object in the other scene, so there is nothing to draw.
    batch = Batch.of([box_room(seed).sampled(512, np.random.default_rng(0)) for seed in range(2)])
    network = tiny_detector(f"network.method={method}").network
    assert_same_step(episodes.EpisodicLoss(network, 3), batch, gpu)


@pytest.mark.parametrize("method", ["prototypical", "meta", "knn"])
def test_a_detector_finds_the_boxes_of_the_cpu(gpu, tmp_path, method):
    tiny_detector(f"network.method={method}").checkpoint().save(weights := tmp_path / "detector.safetensors")
    scene = coseg.Scene.from_arrays(box_room(0).points)
    found, expected = (
        np.array([[one.class_index, one.score, *one.box] for one in detector.detect(scene, min_score=0)])
        for detector in (Detector.load(weights, gpu), Detector.load(weights, "cpu"))
    )
    assert len(expected) > 2
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_detector_says_that_memory_ran_out(gpu, limit_memory):
    detector = tiny_detector()
    detector = Detector(detector.network.to(gpu), detector.names, detector.examples)
    limit_memory(10_000)
    with pytest.raises(coseg.CosegError, match="memory is full"):
        detector.detect(coseg.Scene.from_arrays(box_room(0).points))


def test_primitives_are_those_of_the_cpu(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr("coseg.detector.primitives._PASSES", 4)
    tiny_detector().checkpoint().save(weights := tmp_path / "detector.safetensors")
    scene, options = (
        coseg.Scene.from_arrays(box_room(0).points),
        {"similarity": 0, "radius": 0.2, "fewest": 3},
    )
    found, expected = (
        find_primitives(Detector.load(weights, device), scene, everywhere=True, **options)
        for device in (gpu, "cpu")
    )
    assert len(expected) > 1 and np.mean(found.instances == expected.instances) > 0.99


@pytest.fixture(params=["segmentation", "detection"])
def task(request, toy_data, tmp_path):
    """Prepared data, the settings of a run of a few steps, its model, and the settings of its test."""
    schedule = {"epochs": 1, "batches_per_step": 1, "clip": 1}
    if request.param == "segmentation":
        stages = {
            "pretraining": {"blocks_per_batch": 16, "schedule": schedule},
            "episodic": {"episodes": 2, "held_out": 1, "validation_episodes": 1, "schedule": schedule},
        }
        values = settings.merged(settings.load("reduced"), SMALL | stages)
        return toy_data, values, "episodes/best.safetensors", {"episodes": 1, "pictures": 0}
    write_dataset(tmp_path / "data", TOYS, ((str(n), n == 3, box_room(n)) for n in range(4)))
    changes = "schedule.epochs=1", "repeats=1", "extra_copies=0", "support_stage.epochs=1"
    return tmp_path / "data", tiny_settings(*changes), "detector.safetensors", {}


def test_a_run_is_trained_taken_up_and_scored(gpu, task, tmp_path):
    data, values, model, test = task
    commands, run = prepared.task_of(data), tmp_path / "run"
    assert "\n".join(commands.train(values, data, run, str(gpu))).count("Epoch 1 of 1") == 2
    trained = load_file(run / model)
    assert "\n".join(commands.train(values, data, run, str(gpu))).count("already done") == 2
    torch.testing.assert_close(load_file(run / model), trained)

    def scores(device):
        list(commands.evaluate(test, run / model, data, out := tmp_path / device, device))
        classes = json.loads((out / "results.json").read_text())["classes"]
        return [row["iou"] for row in classes] if test else [row["AP25"] for row in classes.values()]

    assert scores(str(gpu)) == pytest.approx(scores("cpu"), abs=1)


def test_training_says_in_one_line_that_memory_ran_out(gpu, limit_memory, task, tmp_path):
    data, values, *_ = task
    limit_memory(50_000)
    with pytest.raises(coseg.CosegError, match=r"memory is full\. Train into a new --out with"):
        list(prepared.task_of(data).train(values, data, tmp_path / "run", str(gpu)))
