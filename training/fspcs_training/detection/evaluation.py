"""AP25 and AP50 of a detector on held-out scenes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from coseg.detector import Detector
from coseg.objects import box_iou
from fspcs_training.detection.metrics import Comparison, average_precision
from fspcs_training.detection.scenes import BoxScene
from fspcs_training.progress import counted

THRESHOLDS = {"AP25": 0.25, "AP50": 0.5}
Scores = dict[str, dict[str, float]]


def class_scores(detector: Detector, paths: Sequence[Path]) -> Scores:
    """By name, the AP25 and AP50 in percent of each class that these scenes hold."""
    scenes = [_compare(detector, BoxScene.load(path)) for path in counted(paths, "Evaluating")]
    scores: Scores = {}
    for measure, threshold in THRESHOLDS.items():
        for key, value in average_precision(scenes, threshold).items():
            scores.setdefault(detector.names[key], {})[measure] = 100 * value
    return scores


def mean_scores(scores: Scores, novel: Sequence[str]) -> Scores:
    """The means over the "novel" and the "base" classes, where there are any."""
    groups = {
        "novel": [values for name, values in scores.items() if name in novel],
        "base": [values for name, values in scores.items() if name not in novel],
    }
    return {
        group: {measure: float(np.mean([values[measure] for values in members])) for measure in THRESHOLDS}
        for group, members in groups.items()
        if members
    }


def _compare(detector: Detector, scene: BoxScene) -> Comparison:
    found = detector.candidates(scene.sampled(detector.config.points, np.random.default_rng(0)).points)
    rows, classes = found.scores.nonzero()
    iou = box_iou(found.boxes, scene.boxes)[rows]
    return Comparison(classes, found.scores[rows, classes], scene.classes, iou)
