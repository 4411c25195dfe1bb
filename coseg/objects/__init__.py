"""Objects: a class split into its instances, each with an upright, oriented box."""

from coseg.objects.boxes import box_contains, box_corners, box_iou, fit_box
from coseg.objects.found import Objects

__all__ = ["Objects", "box_contains", "box_corners", "box_iou", "fit_box"]
