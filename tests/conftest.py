from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import coseg
from fspcs_assets import DEMO_SCENES, demo_truth

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_scans():
    folder = Path(__file__).parents[2] / "shared" / "scans"
    if not folder.is_dir():
        pytest.skip("the real scans in ../shared are not here")
    return folder


@pytest.fixture(scope="session")
def segmenter():
    return coseg.Segmenter(device="cpu")


class DemoRoom:
    """An encoded demo room with the generator's labels."""

    def __init__(self, path, segmenter):
        self.scene = coseg.read_scene(path)
        self.encoded = segmenter.encode(self.scene)
        self._kind, self._names = demo_truth(path)

    def rows(self, name):
        return self._kind == self._names.index(name)

    def dabs(self, count=4, **ids):
        """Labels with a few 12 cm dabs on each named kind, from low to high.

        Dabs on chair backs alone would rightly find chair backs.
        """
        labels, rng = np.full(len(self.scene), -1), np.random.default_rng(0)
        for name, key in ids.items():
            rows = self.rows(name)
            points = self.scene.points[rows]
            for centre in map(rng.choice, np.array_split(points[np.argsort(points[:, 2])], count)):
                labels[rows & (np.linalg.norm(self.scene.points - centre, axis=1) < 0.12)] = key
        return labels

    def iou(self, found, name):
        return (found & self.rows(name)).sum() / (found | self.rows(name)).sum()


@pytest.fixture(scope="session")
def meeting_room(segmenter):
    return DemoRoom(DEMO_SCENES[1], segmenter)


@pytest.fixture(scope="session")
def dining_room(segmenter):
    return DemoRoom(DEMO_SCENES[2], segmenter)
