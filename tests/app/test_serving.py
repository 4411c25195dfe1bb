"""The command, and what its server lets in."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import numpy as np
import playwright.sync_api
import pytest
from driving import COMMAND, PATIENCE, SOFTWARE_WEBGL, Api, Server, wait_until

from fspcs_app.desktop import find_browser


@pytest.fixture(scope="module")
def shared(tmp_path_factory, stage_file, no_model):
    """A server with logins, which the tests reach over loopback."""
    folder = tmp_path_factory.mktemp("shared")
    (folder / "logins").write_text("ann:open sesame\nbo:pass:wörd\n", encoding="utf-8")
    options = ("--logins", folder / "logins", "--allow-host", "labels.test")
    with Server(folder / "project", stage_file, *options, *no_model) as server:
        yield server


def client(server, auth=("ann", "open sesame"), path=""):
    return httpx.Client(base_url=server.url + path, auth=auth, timeout=PATIENCE, trust_env=False)


def run(folder, *arguments):
    command = [COMMAND, "--no-browser", "--port", "0", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.parametrize("path", ["", "config", "viewer/main.js", "api/state", "api/scenes/1/points"])
def test_every_route_needs_the_login(shared, path):
    assert client(shared, None).get(path).status_code == 401
    assert client(shared, ("ann", "pass:wörd")).get(path).status_code == 401
    assert client(shared, ("bo", "pass:wörd")).get(path).status_code == 200


def test_the_app_works_behind_the_login_and_undo_is_personal(shared, open_tab):
    tab = open_tab(shared, http_credentials={"username": "ann", "password": "open sesame"}).settle()
    tab.add_class("table").drag((410, 390))
    bo = Api(client(shared, ("bo", "pass:wörd"), "api/"))
    assert "Nothing to undo" in bo.post("history/undo", scene=1).json()["message"]
    assert bo.labels().any()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "labels.test", "Origin": "https://labels.test"}, 200),
        ({"Host": "other.test"}, 400),
        ({"Host": "localhost.other.test"}, 400),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(shared, headers, status):
    assert client(shared).get("api/state", headers=headers).status_code == status


def test_only_the_projects_scenes_can_be_fetched(shared, stage_file):
    for path in (
        f"gradio_api/file={stage_file}",
        "viewer/%2e%2e/launch.py",
        "static/%2e%2e/%2e%2e/%2e%2e/routes.py",
    ):
        assert client(shared).get(path).status_code in (403, 404)
    api = Api(client(shared, path="api/"))
    assert "opens no paths" in api.post("open", json={"path": str(stage_file)}).json()["message"]
    assert "no such scene" in api.get("scenes/9/points").json()["message"]


def test_senseless_edits_are_refused_with_a_line(stage_server):
    api = stage_server.api
    assert "does not exist" in api.edit("paint", [0], 0).json()["message"]
    api.add_class("chair")
    assert "already a class" in api.post("classes", json={"name": " Chair "}).json()["message"]
    assert "no such rows" in api.edit("paint", [10**6], 1).json()["message"]
    assert "does not exist" in api.edit("paint", [0], 5).json()["message"]
    assert api.post("classes/1/settings", json={"color": "red; top: 0"}).status_code == 422
    assert not np.any(api.labels())
    assert api.client.get("state", headers={"Host": "other.test"}).status_code == 400


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.ply"], "missing.ply"),
        (["empty.ply"], "empty"),
        (["folder"], "holds no .ply"),
        (["--project", "empty.ply"], "--project"),
        (["--host", "0.0.0.0"], "needs a login"),
        (["--allow-host", "labels.test"], "needs a login"),
        (["--units", "cubits"], "not known"),
        (["--logins", "empty.ply"], "name:password"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_exit(tmp_path, arguments, words):
    (tmp_path / "empty.ply").touch()
    (tmp_path / "folder").mkdir()
    result = run(tmp_path, *arguments)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and words in line


def test_a_busy_port_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(tmp_path, "--port", taken.getsockname()[1])
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "in use" in line


def test_a_bad_scene_does_not_stop_the_others_and_ctrl_c_is_clean(tmp_path, stage_file):
    with Server(tmp_path, tmp_path / "missing.ply", stage_file) as server:
        assert "missing.ply" in server.api.state()["faults"][0] and len(server.api.scenes()) == 1
    assert server.process.returncode == 0
    assert server.output.splitlines()[2:] == ["Stopped. Your work is saved."]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems insist on Unicode names")
def test_a_file_name_that_is_not_utf8_is_no_obstacle(tmp_path, stage_file):
    path = shutil.copy(stage_file, tmp_path / os.fsdecode(b"b\xfcro.ply"))
    with Server(tmp_path / "project", path) as server:
        assert server.api.scenes()[1]["name"] == "b\ufffdro.ply"
        assert server.api.get("scenes/1/download").status_code == 200
        path.unlink()
        assert "has gone" in server.api.get("scenes/1/points").json()["message"]


def test_help_loads_neither_torch_nor_gradio():
    command = [sys.executable, "-X", "importtime", COMMAND, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--desktop" in result.stdout and " torch" not in result.stderr and " gradio" not in result.stderr


def test_the_first_picture_waits_for_no_model_and_gradio_leaves_nothing_behind(tmp_path, stage_file):
    (temporary := tmp_path / "temporary").mkdir()
    meant_for_other_apps = {"GRADIO_ROOT_PATH": "/elsewhere", "GRADIO_MCP_SERVER": "True"}
    env = os.environ | meant_for_other_apps | {"TMPDIR": str(temporary)}
    logged = ("sh", "-c", 'exec "$@" 2>"$0"', tmp_path / "imports", sys.executable, "-X", "importtime")
    with Server(tmp_path / "project", stage_file, env=env, prefix=logged) as server:
        page = client(server).get("")
        assert "/viewer/main.js" in page.text and "/elsewhere" not in page.text
        [icon] = client(server).get("manifest.json").json()["icons"]
        assert client(server).get(icon["src"]).status_code == 200
        assert server.api.get("scenes/1/points").status_code == 200
    imported = {line.split()[-1] for line in (tmp_path / "imports").read_text().splitlines()}
    assert "gradio" in imported and not imported & {"torch", "numba", "transformers"}
    assert not list(temporary.iterdir())


def test_desktop_shows_the_app_in_a_window_whose_closing_stops_it(tmp_path, stage_file, no_model, chromium):
    window = tmp_path / "browser"
    flags = " ".join(("--headless", "--no-sandbox", "--remote-debugging-port=0", *SOFTWARE_WEBGL))
    window.write_text(f'#!/bin/sh\nexec "{find_browser()}" {flags} "$@" 2>"{tmp_path}/log"\n')
    window.chmod(0o755)
    (log := tmp_path / "log").touch()
    env = os.environ | {"FSPCS_BROWSER": str(window)}
    with Server(tmp_path / "project", stage_file, "--desktop", *no_model, env=env) as server:
        [address] = wait_until(lambda: [word for word in log.read_text().split() if word.startswith("ws://")])
        browser = chromium.browser_type.connect_over_cdp(address)
        page = browser.contexts[0].pages[0]
        page.get_by_text("Start by naming a class").or_(page.get_by_text("by hand")).wait_for(
            timeout=PATIENCE * 1000
        )
        assert page.evaluate("matchMedia('(display-mode: standalone)').matches")
        # Without a screen, Chromium outlives its last window.
        with suppress(playwright.sync_api.Error):
            browser.new_browser_cdp_session().send("Browser.close")
        assert server.process.wait(PATIENCE) == 0
