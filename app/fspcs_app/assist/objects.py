"""A scene's objects: those that are settled, and the model's split of the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import coseg
from fspcs_app.assist.assistant import Assistant, Proposals
from fspcs_app.assist.jobs import Priority
from fspcs_app.project.marks import LABEL, OBJECT, Marks
from fspcs_app.project.objects import settled_objects

if TYPE_CHECKING:
    from coseg import Objects


def all_objects(assistant: Assistant, scene: int, marks: Marks, proposals: Proposals | None) -> Objects:
    """The settled objects, then proposed ones among the labels and any proposals.

    The proposed ones have ids above `marks.last_object`. Raises `Pending` while the scene is being encoded.
    """
    project = assistant.project
    known = settled_objects(project.history, scene, project.catalog.load(scene), marks)
    labels, confidence = marks[LABEL], None
    if proposals:
        labels, confidence = proposals.shown, np.where(labels > 0, 1, proposals.prediction.confidence)
    countable = [key for key, each in project.history.classes.items() if each.countable]
    labels = np.where(np.isin(labels, countable), labels, 0)
    if not labels[marks[OBJECT] == 0].any():
        return known
    encoded = assistant.encodings.of_scene(scene, Priority.NOW)
    return coseg.find_objects(encoded, labels, confidence, known=known, first_id=marks.last_object + 1)
