"""Few-shot segmentation of point clouds: read a scene, encode it, learn from paint, segment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coseg.errors import CosegError, FileError, ImageModelError, LabelError
from coseg.frame import UNITS, UP_AXES, Frame
from coseg.io.box_files import write_boxes
from coseg.io.columns import MAX_POINTS
from coseg.io.convert import from_open3d, from_trimesh, to_open3d, to_trimesh
from coseg.io.export import EXPORTS, export_name, export_scene, lost_fields
from coseg.io.formats import SUFFIXES, find_scenes
from coseg.io.instances import read_instances
from coseg.io.labels import FileLabels, Source, read_labels
from coseg.io.reading import read_scene, with_label_file
from coseg.io.writing import write_scene
from coseg.scene import Scene

if TYPE_CHECKING:
    from coseg.cache import EncodingCache
    from coseg.encoders import EncodedScene
    from coseg.objects import Objects, find_objects
    from coseg.prediction import Prediction
    from coseg.saved_classes import SavedClasses, load_classes, save_classes
    from coseg.segmenter import Segmenter
    from coseg.support import Example, Support

# These need torch or SciPy, which reading a file or printing a command's help should not wait for.
_LAZY = {
    "EncodedScene": "encoders",
    "EncodingCache": "cache",
    "Example": "support",
    "Objects": "objects",
    "Prediction": "prediction",
    "SavedClasses": "saved_classes",
    "Segmenter": "segmenter",
    "Support": "support",
    "find_objects": "objects",
    "load_classes": "saved_classes",
    "save_classes": "saved_classes",
}

__all__ = [
    "EXPORTS",
    "MAX_POINTS",
    "SUFFIXES",
    "UNITS",
    "UP_AXES",
    "CosegError",
    "EncodedScene",
    "EncodingCache",
    "Example",
    "FileError",
    "FileLabels",
    "Frame",
    "ImageModelError",
    "LabelError",
    "Objects",
    "Prediction",
    "SavedClasses",
    "Scene",
    "Segmenter",
    "Source",
    "Support",
    "export_name",
    "export_scene",
    "find_objects",
    "find_scenes",
    "from_open3d",
    "from_trimesh",
    "load_classes",
    "lost_fields",
    "read_instances",
    "read_labels",
    "read_scene",
    "save_classes",
    "to_open3d",
    "to_trimesh",
    "with_label_file",
    "write_boxes",
    "write_scene",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'coseg' has no attribute {name!r}")
    return getattr(import_module(f"coseg.{_LAZY[name]}"), name)
