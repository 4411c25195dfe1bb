"""Training the paper's configuration, scoring it, and labelling whole scenes with it."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from toy_rooms import NAMES, succeed, toy_room, write_labelled

import coseg
from coseg.models.paper_network import PaperNetwork, Setting
from fspcs_training import settings
from fspcs_training.segmentation import commands
from fspcs_training.segmentation.blocks import Blocks
from fspcs_training.segmentation.episodes import Sampler, truth_of
from fspcs_training.segmentation.episodic import Episodic, episodic_job
from fspcs_training.segmentation.learner import EpisodicLoss

TINY = """
extends = "reduced"
points = 256
backbone = { widths = [16, 16, 16], depths = [1, 1, 1], reach = 0.04 }
head = { width = 16, prototypes = 8 }
augmentation.colourless = 0
pretraining.schedule = { epochs = 12, warmup_steps = 0 }

[episodic]
episodes = 60
held_out = 1
validation_episodes = 6
background_weight = 0.5
ignore_novel = true
schedule = { epochs = 3, learning_rate = 0.003, batches_per_step = 1, warmup_steps = 5 }
"""
BRIEF = [
    *("--set", "pretraining.schedule={epochs = 1, batches_per_step = 2}"),
    *("--set", "episodic={episodes = 4, schedule = {epochs = 1, batches_per_step = 2}}"),
]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As torchrun's workers have. Threads change the order of sums, and Adam magnifies the rounding."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def train(toy_data, tmp_path_factory):
    """The start of a training command."""
    config = tmp_path_factory.mktemp("config") / "tiny.toml"
    config.write_text(TINY)
    return ["train", config, "--data", toy_data, "--device", "cpu"]


@pytest.fixture(scope="module")
def model(train, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    succeed(*train, "--out", out)
    return out / "episodes" / "best.safetensors"


def evaluate(data, out, *options):
    printed = succeed("evaluate", "--data", data, "--out", out, "--device", "cpu", *options)
    assert printed == (out / "results.md").read_text()
    return json.loads((out / "results.json").read_text())


def iou(found, wanted):
    return (found & wanted).sum() / (found | wanted).sum()


def test_a_trained_model_is_scored_on_novel_classes_and_has_learned_its_own(tmp_path, toy_data, model):
    # From five colours, whether features tell a sixth is luck. test_paper_network.py tries the head alone.
    own = evaluate(toy_data, tmp_path / "own", "--model", model, "--fold", 1, "--episodes", 3)
    assert own["miou"] > 35  # taking everything would score 25
    tmp_path /= "novel"
    results = evaluate(toy_data, tmp_path, "--model", model, "--episodes", 5, "--set", "pictures=2")
    assert [(row["name"], row["base_class"]) for row in results["classes"]] == [
        ("orange", False),
        ("cyan", False),
    ]
    assert results["episodes"] == 10
    assert [Image.open(path).size for path in (tmp_path / "pictures").iterdir()] == [(1040, 340)] * 2
    with pytest.raises(coseg.FileError, match="not an empty folder"):
        evaluate(toy_data, tmp_path, "--model", model)


@pytest.mark.parametrize("kind", ["features", "prototype", "propagation"])
def test_baselines_run_on_the_same_encoder_with_any_ways_and_shots(tmp_path, toy_data, model, kind):
    options = "--ways", 2, "--shots", 2, "--episodes", 1, "--set", f"head.kind={kind}", "--set", "pictures=1"
    results = evaluate(toy_data, tmp_path, "--model", model, "--fold", 1, *options)
    assert results["setting"]["head"]["kind"] == kind and results["miou"] > 22  # guessing scores under 17


def test_a_part_can_be_switched_off_but_not_changed_without_training(tmp_path, toy_data, model):
    options = "--model", model, "--episodes", 2, "--set", "pictures=0"
    whole, without = (
        evaluate(toy_data, tmp_path / str(layers), *options, "--set", f"head.layers={layers}")
        for layers in (1, 0)
    )
    assert whole["classes"] != without["classes"]
    for change in ("head.layers=2", "head.prototypes=4", "head.momentum=0.5", "ways=2"):
        with pytest.raises(coseg.CosegError, match="fspcs train first"):
            evaluate(toy_data, tmp_path / "refused", *options, "--set", change)


def test_the_default_model_takes_the_same_test(tmp_path, toy_data):
    results = evaluate(toy_data, tmp_path, "--episodes", 1, "--points", 2048, "--set", "pictures=0")
    assert results["episodes"] == 2 and results["miou"] > 40


@pytest.mark.parametrize("kind", ["correlations", "prototype", "propagation"])
def test_novel_labels_never_reach_a_loss_and_mixed_precision_trains(toy_data, kind):
    blocks, rng = Blocks.open(toy_data), np.random.default_rng(0)
    setting = Setting(
        ways=2,
        shots=2,
        points=128,
        backbone={"widths": (16, 16, 16), "depths": (2, 1, 1)},
        head={"kind": kind, "width": 16, "prototypes": 5},
    )
    sampler, (first, second) = Sampler(blocks, setting), blocks.novel(0)
    drawn = sampler.draw(sampler.episode(blocks.base(0)[:2], rng))

    def losses():
        torch.manual_seed(0)
        network = PaperNetwork(setting, [blocks.names[key] for key in blocks.base(0)], 1.0)
        loss = EpisodicLoss(network, blocks.names, ignored=blocks.novel(0), background_weight=0.1)
        with torch.autocast("cpu", torch.bfloat16):
            found = loss(drawn, epoch=1)
        sum(found.values()).backward()
        assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
        assert network.backbone.stem.weight.grad.any()
        return {name: loss.item() for name, loss in found.items()}

    for sample in (*drawn.queries, *drawn.supports[0]):
        sample.labels[sample.labels == 0] = first
    before = losses()
    for sample in (*drawn.queries, *drawn.supports[0]):
        sample.labels[sample.labels == first] = second
    assert losses() == pytest.approx(before, rel=1e-6)


def test_a_finished_run_is_kept_and_a_backbone_serves_only_its_own_fold(tmp_path, train, model):
    before, run = model.read_bytes(), model.parents[1]
    assert succeed(*train, "--out", run).count("epochs are already done") == 2
    with pytest.raises(coseg.FileError, match="shots is different"):
        succeed(*train, "--out", run, "--shots", 2)
    assert model.read_bytes() == before
    reuse = "--set", f"pretrained={run / 'backbone' / 'last.safetensors'}", "--set", "episodic.held_out=0"
    with pytest.raises(coseg.FileError, match="other classes"):
        succeed(*train, "--out", tmp_path, "--fold", 1, *reuse)
    assert "last.safetensors" in succeed(*train, "--out", tmp_path, "--ways", 2, *reuse, *BRIEF)
    assert not (tmp_path / "backbone").exists()

    # Weights for two ways serve one class, or three.
    points, colors, labels = toy_room(9)
    two_way = coseg.Segmenter(tmp_path / "episodes" / "last.safetensors", device="cpu")
    encoded = two_way.encode(coseg.Scene.from_arrays(points, colors))
    for count in (1, 3):
        support = two_way.learn([(encoded, np.where(labels <= count, labels, -1))])
        scores = two_way.segment(encoded, support).superpoint_scores
        assert scores.shape[1] == 1 + count and (scores.std(axis=0) > 0).all()


def test_a_detectors_configuration_is_named_as_such(tmp_path, toy_data):
    with pytest.raises(coseg.CosegError, match="holds blocks, and the configuration is a detector's"):
        succeed("train", "fs-generated", "--data", toy_data, "--out", tmp_path)


def test_a_run_stopped_in_each_stage_ends_on_the_same_bits(tmp_path, train, toy_data):
    changes = ["pretraining.schedule.epochs=2", "episodic={episodes = 4, schedule.epochs = 2}"]
    values = settings.overridden(settings.load(train[1]), [*changes, "backbone.drop_path=0.3"])
    list(commands.train(values, toy_data, tmp_path / "whole", "cpu"))
    for _ in range(2):
        with closing(commands.train(values, toy_data, tmp_path / "stopped", "cpu")) as lines:
            next(line for line in lines if line.startswith("Epoch 1 of 2"))
    assert "1 of 2 epochs are" in " ".join(commands.train(values, toy_data, tmp_path / "stopped", "cpu"))
    whole, resumed = (
        load_file(tmp_path / name / "episodes/state.safetensors") for name in ("whole", "stopped")
    )
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_episodes_can_have_queries_without_the_class_and_novel_points_as_background(toy_data):
    blocks, rng = Blocks.open(toy_data), np.random.default_rng(0)
    setting = Setting(points=128, backbone={"widths": (16, 16, 16), "depths": (1, 1, 1)}, head={"width": 16})
    network = PaperNetwork(setting, [blocks.names[key] for key in blocks.base(0)], 1.0).eval()

    def job(**changes):
        stage = Episodic(schedule={"epochs": 1, "learning_rate": 1}, **changes)
        return episodic_job(network, Sampler(blocks, setting), stage, {})

    usual, anywhere = ([each.batch(rng, 0, 0) for _ in range(20)] for each in (job(), job(any_query=1)))
    assert all(truth_of(drawn).any() for drawn in usual)
    lacking = next(drawn for drawn in anywhere if not truth_of(drawn).any())
    lacking.queries[0].labels[:] = blocks.novel(0)[0]
    assert job().model(lacking, 0)["few_shot"] == 0 < job(ignore_novel=False).model(lacking, 0)["few_shot"]
    light, heavy = (job(background_weight=weight).model(usual[0], 0)["few_shot"] for weight in (0.1, 1))
    assert light != heavy


def test_two_processes_take_the_steps_of_one(tmp_path, train):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={port}"]
    command = [
        *torchrun,
        "--master-addr=127.0.0.1",
        "-m",
        "fspcs_app",
        *train,
        "--out",
        tmp_path / "two",
        *BRIEF,
    ]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("Epoch 1 of 1") == 2  # once for each stage, not for each process
    succeed(*train, "--out", tmp_path / "one", *BRIEF)
    # Adam's first moments are sums of gradients, which must be those of both processes' batches.
    for stage in ("backbone", "episodes"):
        one, two = (load_file(tmp_path / name / stage / "state.safetensors") for name in ("one", "two"))
        one, two = (
            torch.cat([x[k].flatten() for k in sorted(x) if k.endswith("exp_avg")]) for x in (one, two)
        )
        assert (one - two).norm() < 0.02 * one.norm()


def test_dabs_of_three_classes_label_another_whole_scene(tmp_path, train, model):
    # The plain head needs next to no training, so this tests the path more than the training's luck.
    backbone = f"pretrained={model.parents[1] / 'backbone' / 'best.safetensors'}"
    succeed(*train, "--out", tmp_path / "run", "--set", "head.kind=prototype", "--set", backbone)
    plain = tmp_path / "run" / "episodes" / "last.safetensors"
    points, colors, labels = toy_room(10)
    paint = np.full(len(points), -1)
    for key in (1, 2, 3):
        gaps = np.linalg.norm(points - points[labels == key][0], axis=1)
        paint[(labels == key) & (gaps < 0.2)] = key
    write_labelled(tmp_path / "painted.ply", points, colors, paint, NAMES)
    other, other_colors, wanted = toy_room(11)
    other[0] = np.nan
    write_labelled(tmp_path / "other.ply", other, other_colors, np.full(len(other), -1), {})

    frame = "--units", "m", "--up", "z"
    command = "segment", "--support", tmp_path / "painted.ply", "--out", tmp_path / "out", *frame
    succeed(*command, "--model", plain, tmp_path / "other.ply", tmp_path / "painted.ply")
    found, home = (
        coseg.read_scene(tmp_path / "out" / n).fields["scalar_label"] for n in ("other.ply", "painted.ply")
    )
    assert found[0] == -1 and np.array_equal(home[paint > 0], paint[paint > 0])
    assert np.mean([(found[wanted == key] == key).mean() for key in range(4)]) > 0.65  # chance is 0.25

    assert "already done" not in succeed(*command, "--model", model, tmp_path / "other.ply")
    assert "already done" in succeed(*command, "--model", model, tmp_path / "other.ply")
    network = coseg.Segmenter(model).model.network
    network.head.classify[-1].bias.data[0] += 1
    network.save(tmp_path / "changed.safetensors")
    assert "already done" not in succeed(
        *command, "--model", tmp_path / "changed.safetensors", tmp_path / "other.ply"
    )


def test_encodings_and_saved_classes_work_with_the_papers_model(tmp_path, model):
    segmenter = coseg.Segmenter(model, device="cpu", cache=coseg.EncodingCache(tmp_path))
    points, colors, labels = toy_room(12)
    scene = coseg.Scene.from_arrays(points, colors)
    example = segmenter.encode(scene), (labels == 4).astype(int)
    assert segmenter.is_cached(scene)
    coseg.save_classes(tmp_path / "a.fspcs", segmenter, [example])
    other = segmenter.encode(coseg.Scene.from_arrays(*toy_room(13)[:2]))
    live, saved = (
        segmenter.segment(other, segmenter.learn(examples)).labels == 1
        for examples in ([example], coseg.load_classes(tmp_path / "a.fspcs", segmenter).examples)
    )
    assert iou(live, saved) > 0.9
    for count in (1, 5):  # specks, without colour
        speck = segmenter.encode(coseg.Scene.from_arrays(points[:count]))
        assert len(segmenter.segment(speck, segmenter.learn([example])).labels) == count
