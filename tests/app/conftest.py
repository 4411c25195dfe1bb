import numpy as np
import pytest
from driving import Server, Tab, launch_chromium
from playwright.sync_api import sync_playwright
from stage import write_stage

import coseg
from fspcs_app.errors import Refused
from fspcs_app.project import Project
from fspcs_assets import DEMO_SCENES, demo_truth


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        try:
            # Only the canvas needs the emulated GPU. Putting the page together on it doubles a test's cost.
            browser = launch_chromium(playwright, "--disable-gpu-compositing")
        except Refused:
            pytest.skip("needs Chromium on PATH, or its path in FSPCS_BROWSER")
        yield browser
        browser.close()


@pytest.fixture
def open_tab(chromium):
    """Opens tabs, and fails the test if a script in one of them threw."""
    tabs = []

    def open_one(server, **options):
        tabs.append(Tab(chromium, server.url, **options))
        return tabs[-1]

    yield open_one
    for tab in tabs:
        tab.close()


@pytest.fixture(scope="session")
def encodings(tmp_path_factory):
    """Options that let all servers share their encodings."""
    return "--cache", tmp_path_factory.mktemp("encodings")


@pytest.fixture(scope="session")
def chairs():
    """For each demo room, its scene and its (N,) mask of chairs."""
    truths = [demo_truth(path) for path in DEMO_SCENES]
    masks = [kinds == names.index("chair") for kinds, names in truths]
    return list(zip(map(coseg.read_scene, DEMO_SCENES), masks, strict=True))


@pytest.fixture(scope="session")
def no_model(tmp_path_factory):
    """Options that leave a server without its image model."""
    return "--image-model", tmp_path_factory.mktemp("not-a-model")


@pytest.fixture(scope="session")
def stage_file(tmp_path_factory):
    return write_stage(tmp_path_factory.mktemp("scenes") / "stage.ply")


@pytest.fixture
def stage_server(tmp_path, stage_file, no_model):
    with Server(tmp_path / "project", stage_file, *no_model) as server:
        yield server


@pytest.fixture
def project(tmp_path):
    """A project with two scenes of 40 points."""
    project = Project(tmp_path / "project")
    for seed in (1, 2):
        points = np.random.default_rng(seed).random((40, 3))
        project.catalog.add(write_stage(tmp_path / f"scene{seed}.ply", points))
    yield project
    project.close()
