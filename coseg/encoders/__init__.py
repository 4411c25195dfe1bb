"""Encoders: the slow step from a scene to superpoints with features, taken once per scene."""

from coseg.encoders.encoded import EncodedScene, Superpoints

__all__ = ["EncodedScene", "Superpoints"]
