from dataclasses import fields

import numpy as np
import pytest
import torch
from torch.nn import functional

from coseg.head.bpc import BasePrototypes
from coseg.head.correlation import Correlator
from coseg.head.hca import LinearAttention
from coseg.head.prototypes import Prototypes, cluster
from fspcs_training.generator import KINDS


@pytest.mark.parametrize("length", [2, 50])
def test_linear_attention_equals_its_definition(length):
    torch.manual_seed(0)
    layer, x = LinearAttention(16, heads=2), torch.randn(3, length, 16)
    query, key, value = (part.unflatten(2, (2, 8)) for part in layer.project(x).chunk(3, dim=2))
    scores = torch.einsum("bihd,bjhd->bihj", functional.elu(query) + 1, functional.elu(key) + 1)
    expected = torch.einsum("bihj,bjhd->bihd", scores, value) / (scores.sum(dim=3, keepdim=True) + 1e-6)
    torch.testing.assert_close(layer(x), expected.flatten(2))


def test_seeds_spread_in_space_and_points_join_by_feature():
    positions = np.float32([[0, 0, 0], [1, 0, 0], [8, 0, 0], [9, 0, 0]])
    features = np.float32([[1, 0], [0, 1], [1, 0], [0, 1]])
    assert cluster(positions, features, 2).tolist() == [0, 1, 0, 1]


def test_a_base_row_copies_its_first_sighting_and_then_averages():
    base = BasePrototypes(3, 2, momentum=0.9)
    base.update(torch.tensor([[2.0, 0], [4, 0]]), torch.tensor([0, 0]))
    base.update(torch.tensor([[13.0, 0], [0, 5]]), torch.tensor([0, 1]))
    torch.testing.assert_close(base.rows, torch.tensor([[4.0, 0], [0, 5], [0, 0]]))


@pytest.mark.parametrize("kind", ["chair", "table", "wall", "floor"])
def test_calibration_spares_a_class_that_is_also_a_base_class(segmenter, meeting_room, kind):
    encoded, base = meeting_room.encoded, segmenter.model.head.base
    correlator = segmenter.learn([(encoded, meeting_room.dabs(**{kind: 1}))]).lesson.correlator
    left_out = base.resembling(correlator.features, correlator.membership)
    features = torch.from_numpy(encoded.superpoints.features)
    inside = encoded.count(meeting_room.rows(kind)) > 0.5 * encoded.row_counts
    guidance = base.guidance(features, left_out)
    assert left_out[KINDS.index(kind)]
    assert guidance[inside].mean() < guidance[~inside].mean()


def test_correlations_do_not_depend_on_the_order_of_prototypes(segmenter, meeting_room, dining_room):
    support = segmenter.learn([(meeting_room.encoded, meeting_room.dabs(chair=1, table=2))])
    prototypes = support.shots[meeting_room.scene.content_hash].prototypes
    order = np.random.default_rng(0).permutation(len(prototypes.slots))
    shuffled = Prototypes(*(getattr(prototypes, field.name)[order] for field in fields(Prototypes)))
    cues = [
        Correlator(p, segmenter.device)(dining_room.encoded.superpoints.on(segmenter.device))
        for p in (prototypes, shuffled)
    ]
    torch.testing.assert_close(*cues, atol=1e-3, rtol=0)
