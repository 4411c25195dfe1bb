"""The context network's readings, and the objects that follow from them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import coseg
from coseg.encoders.context import in_context
from coseg.encoders.context.bonding import bonded_groups
from coseg.head.network import Confidence
from fspcs_training.generator import KINDS


@pytest.mark.parametrize("by_look", [True, False])
def test_kinds_are_recognised_in_a_room_that_training_never_saw(segmenter, dining_room, by_look):
    encoded = dining_room.encoded
    kinds = in_context(encoded.superpoints, segmenter.model.weights.context, by_look=by_look).kinds
    for name in ("chair", "table", "floor", "wall"):
        assert (
            dining_room.iou(kinds.argmax(axis=1)[encoded.superpoint_of_row] == KINDS.index(name), name) > 0.6
        )


def test_a_reading_turns_with_the_scene(segmenter, dining_room):
    scene, turn = dining_room.encoded.superpoints, np.float32([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]])
    turned = replace(scene, positions=scene.positions @ turn, normals=-scene.normals @ turn)
    turned = in_context(turned, segmenter.model.weights.context)
    assert np.abs(turned.kinds - scene.kinds).mean() < 1e-3
    assert np.abs(turned.centres - scene.centres @ turn).mean() < 1e-3


def test_groups_follow_bonds_and_part_where_centres_disagree(dining_room):
    scene = dining_room.encoded.superpoints
    side, everything = scene.positions[:, 0] > np.median(scene.positions[:, 0]), np.arange(len(scene))
    touching, nowhere = scene.seams[..., -1], np.zeros_like(scene.centres)
    for bonds, centres in [
        (touching * (side[:, None] == side[scene.neighbours]), nowhere),
        (touching, nowhere + side[:, None]),
    ]:
        group = bonded_groups(replace(scene, bonds=bonds, centres=centres), everything, least=0.5, reach=1)
        assert not set(group[side]) & set(group[~side])
        assert np.sort(np.bincount(group))[-2:].sum() > 0.8 * len(scene)


def test_confidence_never_changes_the_order_of_labels():
    torch.manual_seed(0)
    confidence, logits = Confidence(), 5 * torch.randn(500, 4)
    nn.init.normal_(confidence.laws, std=0.3)
    for painted in (True, False):
        assert torch.equal(confidence(logits, painted).argsort(dim=1), logits.argsort(dim=1))


def test_encodings_are_told_apart_by_quality_and_by_intensity(tmp_path, segmenter):
    points, cache = np.random.default_rng(0).random((300, 3)), coseg.EncodingCache(tmp_path)
    dull, bright = (coseg.Scene.from_arrays(points, intensity=points[:, axis]) for axis in (0, 1))
    cache.put(segmenter.encode(dull))
    assert cache.has(dull, segmenter.encoder)
    assert not cache.has(bright, segmenter.encoder)
    assert not cache.has(dull, coseg.Segmenter(quality="high").encoder)
    with pytest.raises(coseg.CosegError, match="standard or high"):
        coseg.Segmenter(quality="best")
