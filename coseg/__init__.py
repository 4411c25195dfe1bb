"""Few-shot segmentation of point clouds: read a scene, encode it, learn from paint, segment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coseg.errors import CosegError, FileError, ImageModelError, LabelError
from coseg.io import SUFFIXES, find_scenes, read_scene, write_scene
from coseg.io.labels import FileLabels, Source, read_labels
from coseg.scene import Scene

if TYPE_CHECKING:
    from coseg.cache import EncodingCache
    from coseg.encoders import EncodedScene
    from coseg.prediction import Prediction
    from coseg.saved_classes import SavedClasses, load_classes, save_classes
    from coseg.segmenter import Segmenter
    from coseg.support import Example, Support

# These need torch or SciPy, which reading a file or printing a command's help should not wait for.
_LAZY = {
    "EncodedScene": "encoders",
    "EncodingCache": "cache",
    "Example": "support",
    "Prediction": "prediction",
    "SavedClasses": "saved_classes",
    "Segmenter": "segmenter",
    "Support": "support",
    "load_classes": "saved_classes",
    "save_classes": "saved_classes",
}

__all__ = [
    "SUFFIXES",
    "CosegError",
    "EncodedScene",
    "EncodingCache",
    "Example",
    "FileError",
    "FileLabels",
    "ImageModelError",
    "LabelError",
    "Prediction",
    "SavedClasses",
    "Scene",
    "Segmenter",
    "Source",
    "Support",
    "find_scenes",
    "load_classes",
    "read_labels",
    "read_scene",
    "save_classes",
    "write_scene",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'coseg' has no attribute {name!r}")
    return getattr(import_module(f"coseg.{_LAZY[name]}"), name)
