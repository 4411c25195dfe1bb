"""Prototypical VoteNet: a few-shot detector of boxes, trained for a fixed set of classes."""

from coseg.detector.config import Level, NetworkConfig
from coseg.detector.inference import CONFIGURATION, Detection, Detector

__all__ = ["CONFIGURATION", "Detection", "Detector", "Level", "NetworkConfig"]
