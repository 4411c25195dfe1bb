"""Objects: a class split into its instances, each with an upright, oriented box."""

from coseg.objects.boxes import box_contains, box_corners, box_iou, fit_box
from coseg.objects.finding import find_objects
from coseg.objects.found import Objects
from coseg.objects.splitting import halve

__all__ = ["Objects", "box_contains", "box_corners", "box_iou", "find_objects", "fit_box", "halve"]
