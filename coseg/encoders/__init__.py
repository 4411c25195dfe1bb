"""Encoders: the slow step from a scene to superpoints with features, taken once per scene."""

from collections.abc import Callable

from coseg.encoders.encoded import EncodedScene, Superpoints

Progress = Callable[[float, str], None]  # is told a fraction and a stage
Draft = Callable[[EncodedScene], None]  # is given a rough encoding on the way

__all__ = ["Draft", "EncodedScene", "Progress", "Superpoints"]
