"""Routes on a scene's objects."""

from contextlib import suppress

import numpy as np
from fastapi import APIRouter, Depends, Response
from pydantic import ValidationError

import coseg
from fspcs_app.assist.jobs import Pending
from fspcs_app.assist.objects import all_objects
from fspcs_app.errors import Refused
from fspcs_app.project import edits, objects
from fspcs_app.project.records import LARGEST_OBJECT_ID, Box
from fspcs_app.web.scene_routes import check_hash, must_exist, outcome
from fspcs_app.web.wire import columns, packet
from fspcs_app.web.workspace import RawBody, Who, Work

router = APIRouter(prefix="/scenes/{scene}/objects", dependencies=[Depends(must_exist)])


@router.get("")
def listing(work: Work, scene: int) -> Response:
    """`objects` is each row's place in the list, from 1. A proposed object has the id 0."""
    history, points = work.project.history, work.project.catalog.load(scene)
    marks, found = history.marks(scene), None
    # Without the model, or while it is busy, there are still the settled objects. The proposals say why.
    with suppress(Pending, coseg.CosegError):
        proposals = work.assistant.propose(scene)
        found, marks = all_objects(work.assistant, scene, proposals.marks, proposals), proposals.marks
    if found is None:
        found = objects.settled_objects(history, scene, points, marks)
    adjusted = objects.adjusted_boxes(history, scene, points, found.ids)
    ids = np.where(found.ids <= marks.last_object, found.ids, 0)[:LARGEST_OBJECT_ID]
    listed = [
        {"id": key, "label": label, "score": score, "box": box, "adjusted": index in adjusted}
        for index, (key, label, score, box) in enumerate(
            zip(*(each.tolist() for each in (ids, found.classes, found.scores, found.boxes)), strict=False)
        )
    ]
    places = found.places() + 1
    return packet({"list": listed}, objects=np.where(places <= len(ids), places, 0).astype(np.uint16))


@router.post("")
def settle(
    work: Work,
    who: Who,
    scene: int,
    hash: str,
    verb: objects.Verb,
    body: RawBody,
    keep: int = 0,
    box: str = "",
) -> object:
    """The body is the rows, each row's class, and its group. A split of one group cuts it in two.

    `box` is seven numbers with commas between them.
    """
    check_hash(work, scene, hash)
    points, (rows, labels, groups) = work.project.catalog.load(scene), columns(body, 3)
    edits.check_rows(rows, len(points))
    if not points.valid[rows].all():
        raise Refused("Points without coordinates can be in no object.")
    if verb == "split" and len(np.unique(groups)) == 1:
        from coseg.objects import halve  # It loads torch, which the first picture must not wait for.

        groups = halve(points.points[rows])
        if groups.all() or not groups.any():
            raise Refused("There is nowhere to cut this object. Draw round the part to split off.")
    try:
        adjusted = Box.model_validate({"numbers": box.split(","), "frame": points.frame.key}) if box else None
    except ValidationError as error:
        raise Refused("A box needs a centre, three sizes above zero, and an angle.") from error
    return outcome(
        work.project.history.do(
            who, objects.settle, scene, verb, rows, labels, groups, keep=keep, box=adjusted
        )
    )
