"""Every expected value here was worked out on paper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fspcs_training.detection.metrics import Comparison, average_precision, mask_iou


def scene(true_classes, *detections):
    """Each detection is (class, score, IoU with each true object)."""
    classes, scores, iou = zip(*detections, strict=True) if detections else ((), (), ())
    iou = np.array(iou, float).reshape(len(classes), len(true_classes))
    return Comparison(np.array(classes, int), np.array(scores, float), np.array(true_classes, int), iou)


def ranked(hits, objects):
    """One class, whose detections from the surest down hit a new object or nothing."""
    rows = np.eye(objects + 1)[(np.cumsum(hits) * hits).astype(int), 1:]
    return scene([0] * objects, *((0, -rank, row) for rank, row in enumerate(rows)))


@pytest.mark.parametrize(
    ("hits", "objects", "expected"),
    [
        ([1, 1], 2, 1),
        ([1, 1, 0, 0], 2, 1),  # misses after the last hit cost nothing
        ([1], 4, 1 / 4),
        ([0, 1], 1, 1 / 2),
        ([1, 0, 1], 2, (1 + 2 / 3) / 2),
        ([0, 1, 1], 2, 2 / 3),  # the envelope lifts the first hit's 1/2 to 2/3
        ([1, 0, 0, 1, 1, 0, 0, 0, 0, 1], 5, (1 + 3 / 5 + 3 / 5 + 4 / 10) / 5),
        ([0, 0], 1, 0),
    ],
)
def test_area_under_the_envelope(hits, objects, expected):
    assert average_precision([ranked(hits, objects)], 0.5) == {0: pytest.approx(expected)}


def test_the_threshold_must_be_exceeded():
    found = [scene([0, 0], (0, 0.9, [0.5, 0]), (0, 0.8, [0, 0.51]))]
    assert average_precision(found, 0.25) == {0: 1}
    assert average_precision(found, 0.5) == {0: 1 / 2 * 1 / 2}


def test_the_surer_of_two_takes_the_object_though_it_fits_worse():
    found = scene([0], (0, 0.2, [0.9]), (0, 0.7, [0.3]))
    assert found.hits(0.25).tolist() == [False, True]
    assert found.hits(0.5).tolist() == [True, False]


def test_a_duplicate_does_not_fall_back_on_its_second_best_object():
    found = scene([0, 0], (0, 0.9, [0.8, 0]), (0, 0.8, [0.6, 0.4]))
    assert average_precision([found], 0.25) == {0: 1 / 2}


def test_objects_of_other_classes_neither_count_nor_distract():
    found = scene([3, 7], (3, 0.9, [0, 0.9]), (3, 0.8, [0.4, 0.9]), (5, 1.0, [1, 0]))
    assert average_precision([found], 0.25) == {3: 1 / 2, 7: 0}


def test_scenes_are_ranked_together_also_those_without_objects_or_detections():
    scenes = [scene([0], (0, 0.9, [1])), scene([], (0, 0.8, [])), scene([0], (0, 0.7, [1])), scene([0])]
    assert average_precision(scenes, 0.5) == {0: pytest.approx((1 + 2 / 3) / 3)}
    assert average_precision([scene([])], 0.5) == average_precision([], 0.5) == {}


def test_mask_iou():
    found, truth = np.array([0, 0, 0, 1, 1, -1, -1]), np.array([0, 0, 1, 1, -1, 1, -1])
    assert mask_iou(found, truth) == pytest.approx(np.array([[2 / 3, 1 / 5], [0, 1 / 4]]))
    assert mask_iou(np.full(7, -1), truth).shape == (0, 2)


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.integers(0, 12))
def test_a_false_detection_never_raises_ap(hits, place):
    objects = sum(hits) + 1
    before = average_precision([ranked(hits, objects)], 0.5)[0]
    after = average_precision([ranked([*hits[:place], False, *hits[place:]], objects)], 0.5)[0]
    assert 0 <= after <= before <= sum(hits) / objects
