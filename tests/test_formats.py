"""What holds for every format."""

import csv
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from format_samples import (
    COLORS,
    COUNT,
    POINTS,
    PTX_HEADER,
    TRIANGLES,
    WRITERS,
    assert_keeps_fields,
    contents,
    labelling,
    sample,
    write_back,
)

import coseg

FILES = [name for name in WRITERS if "." in name]
# Nothing in these says how many rows there are, so a cut between two rows leaves a valid file.
UNCOUNTED = ["a.xyz", "a.csv", "a.bin", "a.obj"]


@pytest.mark.parametrize("name", WRITERS)
def test_rows_come_in_the_file_s_order(tmp_path, name):
    scene = coseg.read_scene(sample(tmp_path, name))
    np.testing.assert_array_equal(scene.coordinates(), POINTS)
    if not name.endswith((".bin", ".stl")):
        np.testing.assert_array_equal(scene.colors, COLORS)
    if name.endswith((".ply", ".obj", ".off", ".glb", ".stl")):
        np.testing.assert_array_equal(scene.mesh.triangles, TRIANGLES)


@pytest.mark.parametrize("name", WRITERS)
def test_a_labelled_copy_reopens_unchanged_and_can_be_labelled_again(tmp_path, name):
    scene = coseg.read_scene(sample(tmp_path / "in", name), units="ft", up="-y")
    before, given = contents(tmp_path / "in"), labelling(scene)
    back = write_back(scene, tmp_path / "out")
    assert_keeps_fields(back, scene)
    assert back.working_hash == scene.working_hash
    found = coseg.read_labels(back)
    np.testing.assert_array_equal(found.labels, given["labels"])
    np.testing.assert_array_equal(found.sources, given["sources"])
    assert found.names == given["names"]
    assert coseg.find_scenes([tmp_path / "out"]) == [back.path]
    assert write_back(back, tmp_path / "again").fields.dtype == back.fields.dtype
    assert contents(tmp_path / "in") == before


@pytest.mark.parametrize("name", WRITERS)
def test_labels_that_are_replaced_stay_in_the_file(tmp_path, name):
    first = write_back(coseg.read_scene(sample(tmp_path / "in", name)), tmp_path / "first")
    old = coseg.read_labels(first)
    coseg.write_scene(tmp_path / name, first, **labelling(first) | {"labels": np.full(COUNT, 7)})
    second = coseg.read_scene(tmp_path / name)
    np.testing.assert_array_equal(second.column(f"{old.field}_1"), old.labels)
    assert (coseg.read_labels(second).labels == 7).all()


@pytest.mark.parametrize("name", WRITERS)
def test_labels_from_a_file_of_their_own_go_into_any_scene(tmp_path, name):
    np.save(tmp_path / "labels.npy", np.arange(COUNT))
    labelled = write_back(coseg.read_scene(sample(tmp_path / "in", name)), tmp_path / "first")
    scene = coseg.with_label_file(labelled, tmp_path / "labels.npy")
    given = labelling(scene) | {"labels": coseg.read_labels(scene).labels, "sources": np.ones(COUNT)}
    coseg.write_scene(tmp_path / name, scene, **given)
    back = coseg.read_scene(tmp_path / name)
    assert coseg.read_labels(back).labels.tolist() == list(range(COUNT))
    assert any(np.array_equal(values, labelling(scene)["labels"]) for values in back.columns.values())


@pytest.mark.parametrize("name", WRITERS)
def test_an_input_is_never_overwritten(tmp_path, name):
    scene = coseg.read_scene(sample(tmp_path, name))
    before = contents(tmp_path)
    with pytest.raises(coseg.FileError, match="overwrite the input"):
        write_back(scene, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_off_is_refused_in_one_line(tmp_path, name):
    path = sample(tmp_path, name)
    whole = path.read_bytes()
    # The last bytes of a text file may be the digits of a number that is whole without them.
    for length in np.linspace(0, len(whole) - 12, 25).astype(int):
        path.write_bytes(whole[:length])
        try:
            scene = coseg.read_scene(path)
        except coseg.FileError as error:
            assert re.fullmatch(rf"{re.escape(str(path))}: [^\n]+\. [^\n]+\.", str(error))
        else:
            assert name in UNCOUNTED or np.array_equal(scene.coordinates(), POINTS), length


@pytest.mark.parametrize("name", FILES)
def test_corruption_gives_a_scene_or_one_line_and_nothing_else(tmp_path, name, capfd):
    path, rng, refused = sample(tmp_path, name), np.random.default_rng(1), 0
    whole = path.read_bytes()
    for attempt in range(40):
        damaged = bytearray(whole)
        start = rng.integers(min(len(whole), 400 if attempt % 2 else len(whole)))
        damaged[start : start + 4] = rng.bytes(4)
        path.write_bytes(rng.bytes(len(whole)) if attempt == 0 else damaged)
        try:
            scene = coseg.read_scene(path)
            assert np.isfinite(scene.points[scene.valid]).all()
        except coseg.FileError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused
    assert capfd.readouterr() == ("", "")


def claim(path, offset, layout):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, 2_000_000_000)
    return content


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a.las", lambda path: claim(path, 107, "<I")),
        ("a.laz", lambda path: claim(path, 247, "<Q")),
        ("binary.stl", lambda path: claim(path, 80, "<I")),
        ("text.pcd", lambda path: path.read_bytes().replace(b"POINTS 60", b"POINTS 2000000000")),
        ("a.npy", lambda path: path.read_bytes().replace(b"(60, 6), }        ", b"(2000000000, 6), }")),
        ("a.pts", lambda path: b"2000000000\n1 2 3\n"),
        ("a.ptx", lambda path: f"50000\n40000\n{PTX_HEADER}".encode()),
        ("a.off", lambda path: b"OFF\n2000000000 0 0\n"),
    ],
)
def test_a_header_that_claims_too_many_points_is_refused(tmp_path, name, change):
    path = sample(tmp_path, name)
    path.write_bytes(change(path))
    with pytest.raises(coseg.FileError, match="over the limit of 100,000,000"):
        coseg.read_scene(path)


def test_folders_yield_their_scenes_and_nothing_else(tmp_path):
    scenes = [sample(tmp_path, name) for name in WRITERS]
    scenes.append(sample(tmp_path / "deep", "a.csv").rename(tmp_path / "deep" / "A.CSV"))
    sample(tmp_path / ".hidden", "a.xyz")
    (tmp_path / "README.txt").write_text("Scanned in 2024.\nRooms 1 2 3 are done.\nAsk Zoë.\n")
    (tmp_path / "classes.csv").write_text("id,name\n1,chair\n")
    np.savez(tmp_path / "truth.npz", label=np.zeros(9))
    np.save(tmp_path / "labels.npy", np.zeros(9))
    assert coseg.find_scenes([tmp_path]) == sorted(scenes)


def test_reading_a_ply_imports_no_other_format_s_library(tmp_path):
    script = "import sys, coseg, fspcs_app.cli; coseg.read_scene(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, sample(tmp_path, "binary.ply")]
    imported = set(subprocess.check_output(command, text=True).split())
    assert not imported & {"laspy", "open3d", "pye57", "ray", "scipy", "torch", "trimesh"}


def test_real_files_open_with_their_row_counts_and_come_back_whole(tmp_path, shared_scans):
    with (shared_scans / "files" / "SOURCES.tsv").open() as file:
        counts = {row["file"]: int(row["rows"]) for row in csv.DictReader(file, delimiter="\t")}
    paths = coseg.find_scenes([shared_scans / "files"])
    assert {path.name for path in paths} == set(counts)
    for path in paths:
        scene = coseg.read_scene(path)
        assert len(scene) == counts[path.name]
        assert_keeps_fields(write_back(scene, tmp_path), scene)
