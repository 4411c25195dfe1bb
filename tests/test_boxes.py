"""Fitting and comparing boxes."""

import numpy as np
import pytest

from coseg.objects import box_contains, box_corners, box_iou, fit_box

CUBE = [0, 0, 0, 1, 1, 1, 0]


def random_boxes(rng, count):
    return np.hstack(
        [rng.normal(0, 0.3, (count, 3)), rng.uniform(0.3, 2, (count, 3)), rng.uniform(-4, 4, (count, 1))]
    )


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (CUBE, 1),
        ([0, 0, 0, 1, 1, 1, np.pi / 2], 1),
        ([0.5, 0, 0, 1, 1, 1, 0], 1 / 3),
        ([0, 0, 0.5, 1, 1, 1, np.pi], 1 / 3),
        ([0, 0, 0, 1, 1, 1, np.pi / 4], 0.5**0.5),  # an octagon of area 2 * (sqrt(2) - 1)
        ([0.1, 0.1, 0, 0.5, 0.5, 0.5, 1], 1 / 8),
        ([1, 0, 0, 1, 1, 1, 0], 0),
        ([5, 7, 0, 1, 1, 1, 0.3], 0),
        ([0, 0, 0, 1, 0, 1, 0.3], 0),
    ],
)
def test_iou_of_cases_worked_on_paper(other, expected):
    assert box_iou([CUBE], [other]) == pytest.approx(expected)
    assert box_iou([other], [CUBE]) == pytest.approx(expected)


def test_iou_agrees_with_counting_points():
    rng = np.random.default_rng(0)
    boxes = random_boxes(rng, 12)
    inside = box_contains(boxes, rng.uniform(-2.2, 2.2, (400_000, 3))).astype(np.float32)
    both, each = inside @ inside.T, inside.sum(axis=1)
    assert box_iou(boxes, boxes) == pytest.approx(both / (each + each[:, None] - both), abs=0.02)
    assert box_iou(boxes[:0], boxes).shape == (0, 12)


def test_a_box_is_recovered_from_two_of_its_sides():
    for box in random_boxes(np.random.default_rng(1), 20):
        box[4] = box[3] * 0.8
        fitted = fit_box(box_corners(box)[[0, 1, 2, 4, 5, 6]])
        assert box_iou([box], [fitted]) == pytest.approx(1)
        assert fitted[3] >= fitted[4] and abs(fitted[6]) <= np.pi / 2


@pytest.mark.parametrize("spread", [(1, 1, 1), (1, 0, 1), (0, 0, 1), (0, 0, 0)])
@pytest.mark.parametrize("count", [1, 2, 3, 4, 500])
def test_a_fitted_box_holds_its_points_however_flat_they_are(spread, count):
    points = np.random.default_rng(count).normal(size=(count, 3)) * spread + 100
    assert box_contains(fit_box(points), points).all()
