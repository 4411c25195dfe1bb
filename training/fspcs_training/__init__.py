"""Procedural scenes and episodic training for the models in `coseg`."""
