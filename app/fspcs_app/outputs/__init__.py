"""What leaves a project: labelled scenes, saved classes, thumbnails and the quality report."""
