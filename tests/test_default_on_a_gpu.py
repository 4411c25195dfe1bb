"""The default model on a GPU, against the CPU."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import simulated_gpu
import torch

import coseg
from coseg.devices import CPU
from coseg.encoders import views
from coseg.encoders.views import image_model, precision


class Borrowed:
    """An image model on the CPU, as if it were on the device. Emulated float16 would take minutes."""

    def __init__(self, model):
        self.load, self.batch, self._model, self.batches = model.load, 8, model, []

    def __call__(self, images):
        images.new_empty(len(images), 25_000_000)  # its activations
        self.batches.append(len(images))
        return self._model(images)


@pytest.fixture(scope="module")
def exact_model():
    """In float32, since the rounding of a faster one would hide what the geometry changes."""
    model = image_model.ImageModel(image_model.DEFAULT_IMAGE_MODEL, CPU)
    with patch.object(
        image_model, "fastest_linear", lambda _: partial(precision.float_linear, torch.float32)
    ):
        model.load()
    return model


@pytest.fixture
def pair(gpu, exact_model):
    """Two models that take a few small views: on the CPU, and on the GPU."""
    models = [coseg.Segmenter(device=device, quality="standard") for device in ("cpu", gpu)]
    for model in models:
        model.model.quality, model.model.image_model = (
            views.Quality(16, 112),
            Borrowed(exact_model),
        )
    return models


def middle(room, count=8000):
    rows = np.argsort(np.abs(room.scene.points[:, :2]).max(axis=1))[:count]
    return room.scene.take(rows), room.dabs(chair=1)[rows]


def labels(model, scene, paint):
    encoded = model.encode(scene)
    return model.segment(encoded, model.learn([(encoded, paint)])).labels


def test_the_head_gives_the_same_scores(pair, meeting_room, dining_room):
    def scores(model):
        support = model.learn([(meeting_room.encoded, meeting_room.dabs(chair=1, table=2))])
        return np.vstack(
            [model.segment(r.encoded, support).superpoint_scores for r in (meeting_room, dining_room)]
        )

    np.testing.assert_allclose(*map(scores, pair), atol=0.01)


def test_the_geometry_gives_the_same_labels(pair, dining_room):
    here, there = (labels(model, *middle(dining_room)) for model in pair)
    assert 0.1 < here.mean() < 0.9
    assert (here == there).mean() > 0.99


def test_a_survey_without_colour_gets_the_same_heights_and_shapes(pair):
    rng = np.random.default_rng(0)
    plan = rng.uniform(0, 40, (4000, 2))
    scene = coseg.Scene.from_arrays(np.column_stack([plan, plan[:, 0] / 8]), intensity=rng.random(4000))
    here, there = (e.superpoints.shapes[e.superpoint_of_row] for e in (model.encode(scene) for model in pair))
    assert np.abs(here - there).mean() < 0.01


@pytest.mark.parametrize(
    "points", [np.zeros((1, 3)), np.outer(np.arange(50) / 25, [1, 0, 0])], ids=["point", "line"]
)
def test_a_cloud_with_no_surface_is_labelled(pair, points):
    paint = np.where(np.arange(len(points)) == 0, 1, -1)
    assert (labels(pair[1], coseg.Scene.from_arrays(points), paint) >= 0).all()


@pytest.mark.parametrize("gpu", ["simulated"], indirect=True)
def test_scarce_memory_shrinks_the_batch_then_moves_to_the_cpu_then_is_explained(pair, dining_room):
    (scene, paint), model = middle(dining_room, 3000), pair[1]
    model.model.quality, batches = views.Quality(24, 112), model.model.image_model.batches
    simulated_gpu.meter.limit = 3.5e8
    shrunk = model.encode(scene)
    assert batches == [2, 3, 3]
    simulated_gpu.meter.limit = 1e4
    assert len(model.encode(scene).superpoints) == pytest.approx(len(shrunk.superpoints), rel=0.05)
    with pytest.raises(coseg.CosegError, match="memory is full"):
        model.segment(shrunk, model.learn([(shrunk, paint)]))


def test_the_image_model_in_half_precision_sees_what_it_sees_in_full(gpu, exact_model):
    images = torch.nn.functional.interpolate(torch.rand(1, 3, 4, 4, generator=torch.manual_seed(0)), size=28)
    half = image_model.ImageModel(exact_model.name, gpu)(images).cpu()
    assert torch.cosine_similarity(exact_model(images).float(), half.float(), dim=3).min() > 0.999


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_whole_rooms_agree_between_cuda_and_the_cpu(segmenter, meeting_room, dining_room):
    paint, model = meeting_room.dabs(chair=1), coseg.Segmenter(device="cuda", quality="standard")
    there = model.segment(
        model.encode(dining_room.scene), model.learn([(model.encode(meeting_room.scene), paint)])
    )
    here = segmenter.segment(dining_room.encoded, segmenter.learn([(meeting_room.encoded, paint)]))
    assert (here.labels == there.labels).mean() > 0.99
