"""Procedural scans with exact labels: rooms from a hand-held RGB-D scanner, land and streets from lidar.

Builders assemble a `Model` from `shapes`, drawing sizes and materials from a `Style` (`s`) indoors and
a `Palette` (`p`) outdoors. `layouts` and `outdoors` place the models, a `World` casts rays into them,
and the scanners add their flaws.

The shipped weights were trained on these scenes. Each draw moves all later ones, so a seed gives another
scene once a draw is added, removed or reordered, or a builder is renamed (see `Style.make`).
"""

from .kinds import FAMILIES, KINDS, PARTS
from .layouts import ROOM_TYPES
from .outdoors.survey import SURVEYS, generate_outdoors
from .scene import GeneratedScene, generate_room

__all__ = [
    "FAMILIES",
    "KINDS",
    "PARTS",
    "ROOM_TYPES",
    "SURVEYS",
    "GeneratedScene",
    "generate_outdoors",
    "generate_room",
]
