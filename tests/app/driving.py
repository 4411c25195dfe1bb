"""The real server as a process, and the real page in Chromium, driven as a user would."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import expect
from scipy.spatial import KDTree

from fspcs_app.desktop import QUIET_FLAGS, find_browser

COMMAND = str(Path(sys.executable).with_name("fspcs-annotate"))
PATIENCE = 240
SOFTWARE_WEBGL = ("--use-angle=swiftshader", "--enable-unsafe-swiftshader")

expect.set_options(timeout=PATIENCE * 1000)


def launch_chromium(playwright, *flags):
    arguments = [*SOFTWARE_WEBGL, *QUIET_FLAGS, *flags]
    return playwright.chromium.launch(executable_path=find_browser(), args=arguments)


def wait_until(test):
    deadline = time.monotonic() + PATIENCE
    while not (result := test()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def unpack(response):
    """A packet's facts and arrays in one dict."""
    assert response.status_code == 200, response.text
    body = response.content
    offset = 4 + int.from_bytes(body[:4], "little")
    header = json.loads(body[4:offset])
    for name, dtype, size in header["arrays"]:
        offset += -offset % 4
        header["facts"][name] = array = np.frombuffer(body, dtype, size, offset)
        offset += array.nbytes
    return header["facts"]


class Api:
    """The routes, through an httpx client whose base is /api/."""

    def __init__(self, client, tab="test"):
        self.client, self.tab = client, tab

    def get(self, path, **query):
        return self.client.get(path, params=query, headers={"X-Tab": self.tab, "X-Seen": "0"})

    def post(self, path, *, seen=2**40, json=None, content=None, files=None, **query):
        headers = {"X-Tab": self.tab, "X-Seen": str(seen)}
        return self.client.post(path, params=query, headers=headers, json=json, content=content, files=files)

    def state(self):
        return self.get("state").json()

    def scenes(self):
        return {scene["id"]: scene for scene in self.state()["project"]["scenes"]}

    def add_class(self, name):
        return self.post("classes", json={"name": name}).json()["id"]

    def edit(self, verb, rows, labels, scene=1, **options):
        body = np.array([rows, np.broadcast_to(labels, len(rows))], "<u4").tobytes()
        digest = self.scenes()[scene]["hash"]
        return self.post(f"scenes/{scene}/edits", content=body, verb=verb, hash=digest, **options)

    def objects(self, scene=1):
        return unpack(self.get(f"scenes/{scene}/objects"))

    def marks(self, scene=1, current=0):
        return unpack(self.get(f"scenes/{scene}/marks", current=current))

    def labels(self, scene=1):
        return self.marks(scene)["labels"]

    def proposals(self, scene=1):
        """The final ones, not a draft's."""

        def final():
            answer = self.get(f"scenes/{scene}/proposals")
            return answer.status_code != 202 and not (found := unpack(answer))["draft"] and found

        return wait_until(final)["proposals"]


class Server:
    """`fspcs-annotate` on a free port, or on `port`. `prefix` is a command that runs it."""

    def __init__(self, project, *arguments, port=0, env=None, prefix=()):
        command = [*prefix, COMMAND, "--project", project, "--port", port, "--no-browser", *arguments]
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env
        )
        self.output = ""
        while not (found := re.search(r"http://\S+:(\d+)/", self.output)):
            line = self.process.stdout.readline()
            assert line, f"the server did not start:\n{self.output}"
            self.output += line
        self.url, self.port = found[0], int(found[1])
        self.api = Api(httpx.Client(base_url=f"{self.url}api/", timeout=PATIENCE, trust_env=False))

    def stop(self, how=signal.SIGINT):
        if self.process.returncode is None:
            self.process.send_signal(how)
            self.output += self.process.communicate(timeout=PATIENCE)[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        assert "Traceback" not in self.output, self.output


class Tab:
    """One browser tab. Places are CSS pixels of the window. The page's state is only ever read."""

    def __init__(self, browser, url, *, size=(1100, 720), before=lambda page: None, **options):
        self.context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
        self.page = self.context.new_page()
        self.page.set_default_timeout(PATIENCE * 1000)
        self.errors, self.requests = [], []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        before(self.page)
        self.page.goto(url)

    def read(self, expression, argument=None):
        """Evaluate an expression over `state`, `viewport` and `argument`."""
        return self.page.evaluate(
            f"""async (argument) => {{
                const [{{ state }}, {{ viewport }}] =
                    await Promise.all([import('/viewer/store.js'), import('/viewer/editor.js')]);
                return {expression};
            }}""",
            argument,
        )

    def until(self, expression):
        wait_until(lambda: self.read(f"Boolean(await ({expression}))"))

    def until_proposed(self):
        """Wait for the final proposals, not a draft's."""
        self.until("state.model === 'ready' && !state.isDraft")

    def settle(self):
        """Wait until the scene shows, the camera rests, and the page reflects every edit."""
        self.until("state.cloud && !state.unsaved && !viewport.isMoving")
        self.read("import('/viewer/sync.js').then((sync) => sync.refresh().then(sync.refreshProposals))")
        self.until("new Promise(requestAnimationFrame).then(() => !viewport.isMoving)")
        return self

    def layer(self, name):
        return np.array(self.read("[...state.cloud.layers[argument]].join()", name).split(","), int)

    def places(self, points):
        """(n, 2) places of (n, 3) points in the scene's working frame."""
        box = self.page.locator("#canvas").bounding_box()
        found = self.read(
            "argument.map((point) => viewport.lens.project(point))", np.asarray(points).tolist()
        )
        return np.array([(box["x"] + each["x"], box["y"] + each["y"]) for each in found])

    def in_sight(self, rows):
        test = "!isNaN(projection.x[row]) && projection.inSight(row, 0)"
        query = f"((projection) => argument.filter((row) => {test}))(viewport.projection)"
        return np.array(self.read(query, np.asarray(rows).tolist()), int)

    def drag(self, *places, hold=None, button="left", release=True):
        if hold:
            self.page.keyboard.down(hold)
        self.page.mouse.move(*map(float, places[0]))
        self.page.mouse.down(button=button)
        for place in places[1:]:
            self.page.mouse.move(*map(float, place))
        if release:
            self.page.mouse.up(button=button)
        if hold:
            self.page.keyboard.up(hold)
        return self.settle() if release else self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.settle()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).locator("visible=true").last.click()

    def add_class(self, name):
        count = self.read("state.project.classes.length")
        self.page.keyboard.press("n")
        self.page.keyboard.type(name)
        self.page.keyboard.press("Enter")
        self.until(f"state.current === state.project.classes[{count}]?.id")
        return self.settle()

    def aim(self, points, mask):
        """The visible row nearest to the middle of the largest cluster in an (N,) mask, and its place."""
        rows = np.flatnonzero(mask)
        rows = self.in_sight(rows[:: len(rows) // 3000 + 1])
        places = self.places(points[rows])
        best = KDTree(places).query_ball_point(places, 14, return_length=True).argmax()
        return rows[best], places[best]

    def download(self, name):
        """Press a button; the suggested name and the path of what it downloads."""
        with self.page.expect_download() as caught:
            self.page.get_by_role("button", name=name).locator("visible=true").last.click()
        return caught.value.suggested_filename, caught.value.path()

    def close(self):
        self.context.close()
        assert not self.errors, self.errors
