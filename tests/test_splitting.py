"""Splitting a class into objects, with the real model."""

import numpy as np
import pytest

import coseg
from coseg.objects import box_contains


@pytest.fixture(scope="module")
def chairs(segmenter, dining_room):
    """Copies of one chair: two apart, and three pushed into a row. Also each point's copy, 0 on the floor."""
    scene, labels = dining_room.scene, dining_room.rows("chair").astype(int)
    found = coseg.find_objects(dining_room.encoded, labels)
    rows, box = found.instances == found.ids[0], found.boxes[0]
    cos, sin = np.cos(box[6]), np.sin(box[6])
    chair = (scene.points[rows] - box[:3] + [0, 0, box[5] / 2]) @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
    step = box[4] - 0.01
    places = [(-1.2, -0.7), (-1.2, 0.7), (0.6, -step), (0.6, 0), (0.6, step)]
    floor = np.random.default_rng(0).uniform([-2, -1.5, 0], [1.5, 1.5, 0], (12_000, 3))
    points = np.vstack([floor, *(chair + np.append(place, 0) for place in places)])
    colors = np.vstack([np.full((len(floor), 3), 170, np.uint8), *[scene.colors[rows]] * 5])
    copy = np.repeat(np.arange(6), [len(floor), *[len(chair)] * 5])
    return segmenter.encode(coseg.Scene.from_arrays(points, colors)), copy


def test_a_row_of_touching_chairs_is_split(chairs):
    encoded, copy = chairs
    found = coseg.find_objects(encoded, np.where(copy > 0, 4, 0))
    assert found.classes.tolist() == [4] * 5 and not found.instances[copy == 0].any()
    for number in range(1, 6):
        own = found.instances == np.bincount(found.instances[copy == number]).argmax()
        assert (own & (copy == number)).sum() / (own | (copy == number)).sum() > 0.7
    for key, box in zip(found.ids, found.boxes, strict=True):
        assert box_contains(box, encoded.scene.points[found.instances == key]).all()


def test_a_chair_with_a_gap_in_its_labels_is_one_object(chairs):
    encoded, copy = chairs
    labels = (copy == 1) & (np.abs(encoded.scene.points[:, 2] - 0.3) > 0.07)
    found = coseg.find_objects(encoded, labels.astype(int))
    assert len(found) == 1 and (found.instances[labels] > 0).mean() > 0.95


def test_no_label_gives_no_object_and_one_point_gives_one(chairs):
    encoded, copy = chairs
    labels = np.zeros_like(copy)
    assert len(coseg.find_objects(encoded, labels)) == 0
    labels[-1] = 1
    assert np.flatnonzero(coseg.find_objects(encoded, labels).instances).tolist() == [len(labels) - 1]


@pytest.mark.parametrize("seed", range(4))
def test_an_object_never_spans_classes_and_scores_are_in_order(dining_room, seed):
    rng, encoded = np.random.default_rng(seed), dining_room.encoded
    labels = rng.integers(-1, 4, encoded.superpoints.regions[seed].max() + 1)
    labels = labels[encoded.superpoints.regions[seed]][encoded.superpoint_of_row]
    found = coseg.find_objects(encoded, labels, rng.random(len(labels)))
    inside = found.instances > 0
    assert np.array_equal(found.classes[found.places()[inside]], labels[inside])
    assert (np.diff(found.scores) <= 0).all() and 0 < found.scores.min() <= found.scores.max() <= 1
    assert inside[labels > 0].mean() > 0.9
