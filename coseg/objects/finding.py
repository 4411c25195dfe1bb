"""From a scene's labels to its objects."""

from dataclasses import replace

import numpy as np

from coseg.encoders import EncodedScene
from coseg.errors import LabelError
from coseg.objects.found import Objects
from coseg.objects.splitting import split

_LARGEST_CRUMB = 0.25  # as a share of the object that it would have been part of


def find_objects(
    encoded: EncodedScene,
    labels: np.ndarray,
    confidence: np.ndarray | None = None,
    *,
    known: Objects | None = None,
    first_id: int = 1,
) -> Objects:
    """Split each class into objects, and fit their boxes. Specks far from any object join none.

    Args:
        labels: (N,) class ids; rows with 0 or less are in no object.
        confidence: (N,) probability of each label, which goes into the scores; by default 1.
        known: Objects that are settled. They come first and stay as they are.
        first_id: The least id for the others, which follow surest first.
    """
    scene, of_row = encoded.scene, encoded.superpoint_of_row
    confidence = np.ones(len(scene)) if confidence is None else confidence
    if not np.shape(labels) == np.shape(confidence) == (len(scene),):
        raise LabelError(f"{scene.path}: has {len(scene):,} rows. Give one label and confidence for each.")
    labels = np.where(of_row >= 0, labels, 0)
    groups, scores = np.zeros(len(scene), np.int32), np.zeros(1)
    for key in np.unique(labels[labels > 0]):
        rows = np.flatnonzero(labels == key)
        counts = encoded.count(rows)
        belief = np.bincount(of_row[rows], confidence[rows], len(counts)) / counts.clip(1)
        group, score = split(encoded.superpoints, counts / encoded.row_counts.clip(1), belief)
        groups[rows] = np.where(group >= 0, group + len(scores), 0)[of_row[rows]]
        scores = np.append(scores, score)

    if known is None:
        known = Objects.fit(scene, labels, np.zeros_like(groups))
    # What the model adds round the edge of a settled object is no new object. What a person adds may be.
    free = known.instances == 0
    crumbs = np.bincount(groups, free) < _LARGEST_CRUMB * np.bincount(groups)
    groups[~free | (crumbs[groups] & (confidence < 1))] = 0

    order = np.argsort(-scores[1:], kind="stable") + 1
    rank = np.zeros(len(scores), np.int32)
    rank[order] = np.arange(1, len(scores))
    found = Objects.fit(scene, labels, rank[groups])
    found = replace(found, scores=scores[order[found.ids - 1]])
    return known.followed_by(found, max(first_id, known.ids.max(initial=0) + 1))
