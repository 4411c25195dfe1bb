"""From the first stroke to a downloaded scene, with the real model."""

import re
import shutil

import numpy as np
from driving import Server, wait_until
from playwright.sync_api import expect

import coseg
from coseg import Source


def assert_finds(found, truth):
    """Far better than chance. How much better is for the benchmarks to say."""
    assert (found & truth).sum() > 0.25 * (found | truth).sum()


def test_paint_in_one_room_and_download_another(tmp_path, open_tab, encodings, chairs):
    (first, first_chairs), (second, second_chairs), _ = chairs
    with Server(tmp_path / "project", "--demo", *encodings) as server:
        tab = open_tab(server).settle()
        expect(tab.page.locator("#advice")).to_contain_text("Start by naming a class")
        tab.add_class("chair").press("[", "[")
        for _ in range(3):
            _, place = tab.aim(first.points, first_chairs & (tab.layer("labels") == 0))
            tab.drag(place - 2, place + 2)
        painted = server.api.labels() == 1
        assert first_chairs[painted].mean() > 0.6

        tab.until_proposed()
        proposed = tab.layer("proposals") == 1
        assert np.array_equal(proposed, server.api.proposals())  # Any draft has gone, unasked.
        assert not (proposed & painted).any()
        assert_finds(proposed, first_chairs)

        wait_until(lambda: len(list(encodings[1].glob("*.encoding"))) > 1)  # encoded ahead, unasked
        tab.click("Segment other scenes")
        tab.click("Dataset")
        expect(tab.page.locator("#cards [data-status=proposed]")).to_have_count(2)
        tab.click(f"Open {second.path.name}")
        tab.until("state.scene === 2")
        tab.until_proposed()
        shown = tab.settle().layer("proposals")
        tab.click("Download")
        name, path = tab.download(re.compile("This scene"))

        assert name == f"{second.path.stem}.labelled.ply"
        result = coseg.read_scene(shutil.copy(path, tmp_path / name))
        for field in second.fields.dtype.names:
            assert np.array_equal(result.fields[field], second.fields[field])
        assert np.array_equal(result.fields["scalar_label"], shown)
        assert (result.fields["scalar_source"] == Source.PREDICTED).all()
        assert_finds(shown == 1, second_chairs)

        tab.press(",").page.reload()
        assert np.array_equal(tab.settle().layer("labels"), painted)
        assert all(url.removeprefix("blob:").startswith(server.url) for url in tab.requests)

    with Server(tmp_path / "project", *encodings, port=server.port):
        tab.page.reload()
        assert np.array_equal(tab.settle().layer("labels"), painted)
