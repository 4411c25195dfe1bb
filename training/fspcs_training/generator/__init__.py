"""Procedural furnished rooms, as a hand-held RGB-D scanner would record them, with exact labels."""

from .kinds import FAMILIES, KINDS, PARTS
from .layouts import ROOM_TYPES
from .scene import GeneratedScene, generate_room

__all__ = ["FAMILIES", "KINDS", "PARTS", "ROOM_TYPES", "GeneratedScene", "generate_room"]
