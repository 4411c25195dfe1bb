import sys
from pathlib import Path

import numpy as np
import pytest
import simulated_gpu
import torch
from hypothesis import settings
from toy_rooms import NAMES, succeed, toy_room, write_labelled

import coseg
from fspcs_app import cli
from fspcs_assets import DEMO_SCENES, demo_truth

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Once the simulated GPU is there, torch takes it for the machine's accelerator. So it comes last."""
    items.sort(key=lambda item: "gpu" in item.fixturenames)


@pytest.fixture(params=["simulated", "cuda"])
def gpu(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    with torch.autograd.set_multithreading_enabled(False):  # the simulated one has no thread of its own
        yield simulated_gpu.start() if request.param == "simulated" else torch.device("cuda", 0)


@pytest.fixture(scope="session")
def shared_scans():
    folder = Path(__file__).parents[2] / "shared" / "scans"
    if not folder.is_dir():
        pytest.skip("the real scans in ../shared are not here")
    return folder


@pytest.fixture
def fspcs(tmp_path, monkeypatch, capsys):
    """Runs the command in `tmp_path`, and returns its exit status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fspcs", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run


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


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    """Prepared blocks of toy rooms. Fold 0 has two novel classes, and fold 1 the other six."""
    folder = tmp_path_factory.mktemp("toys")
    for seed in range(5):
        write_labelled(folder / "scenes" / f"{seed}.ply", *toy_room(seed), NAMES)
    options = "--fold", "orange,cyan", "--units", "m", "--up", "z"
    succeed("prepare", "scenes", folder / "scenes", "--out", folder / "data", *options)
    return folder / "data"
