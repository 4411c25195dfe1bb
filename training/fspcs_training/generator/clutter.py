"""Filling tables, shelves and beds with loose things."""

import numpy as np

from . import appliances, props
from .model import Ledge, Model, Pose, overlaps
from .style import Builder, Style

_ANYWHERE: tuple[Builder, ...] = (props.vessel, props.oddment, props.book_stack, props.carton, props.papers)
_SOFT: tuple[Builder, ...] = (props.clothes, props.clothes, props.bag, props.pillow, props.book_stack)

# What is found on each kind, and how many tries a square metre gets in an averagely untidy room.
_CONTENTS: dict[str, tuple[tuple[Builder, ...], float]] = {
    "desk": ((*_ANYWHERE, props.papers, props.lamp, appliances.laptop, appliances.printer), 9),
    "table": ((*_ANYWHERE, props.vessel, props.papers, props.plant, appliances.laptop), 2.5),
    "counter": ((props.vessel, props.vessel, props.oddment, props.carton), 8),
    "shelf": ((*_ANYWHERE, props.carton, props.carton, props.clothes), 14),
    "window": ((props.vessel, props.oddment), 6),
    "bed": (_SOFT, 1.3),
    "sofa": (_SOFT, 1),
    "armchair": (_SOFT, 1),
    "bench": (_SOFT, 2),
}
_DEFAULT = ((*_ANYWHERE, props.vessel, props.plant, props.lamp), 7)


def add_clutter(s: Style, model: Model, untidiness: float) -> None:
    """Attach things to a model's ledges. An `untidiness` of 1 is average."""
    builders, density = _CONTENTS.get(model.kind, _DEFAULT)
    for ledge in model.ledges:
        if model.kind == "bookshelf" and s.chance(0.75):
            width = ledge.width * s.span(0.4, 1)
            books = props.book_row(s, width, ledge.headroom)
            model.attach(books, s.pick(-0.5, 0.5) * (ledge.width - width), 0.02, ledge.z)
        for _ in range(s.rng.poisson(ledge.width * ledge.depth * density * untidiness)):
            _put_down(s, model, ledge, s.pick(*builders)(s))


def _put_down(s: Style, model: Model, ledge: Ledge, thing: Model) -> None:
    yaw = s.jitter(s.pick(0.2, 0.2, np.pi) if ledge.depth > 0.45 else 0.15)
    width, depth, height = np.ptp(Pose(yaw=yaw).enclose(thing.bounds), axis=0)
    if width > ledge.width or depth > ledge.depth + 0.05 or height > ledge.headroom:
        return
    pose = Pose(
        s.jitter((ledge.width - width) / 2), ledge.y + s.jitter((ledge.depth - depth) / 2), ledge.z, yaw
    )
    # Seats are tucked under the ledge, so their bounds overstate what they block.
    others = [at.enclose(child.bounds) for child, at in model.children if child.kind != "chair"]
    if not overlaps(pose.enclose(thing.bounds), np.reshape(others, (-1, 2, 3))):
        model.attach(thing, *pose)
