"""Procedural scans with exact labels: rooms from a hand-held RGB-D scanner, land and streets from lidar."""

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
