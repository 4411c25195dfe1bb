"""Procedural landscapes and streets, as lidar would record them."""
