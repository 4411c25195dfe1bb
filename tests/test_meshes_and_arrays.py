import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from format_samples import COLORS, COUNT, POINTS, TRIANGLES, assert_keeps_fields, sample, write_back
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from plyfile import PlyData, PlyElement

import coseg
from fspcs_assets import DEMO_SCENES

RED, GREEN, BLUE = [255, 0, 0], [0, 255, 0], [0, 0, 255]
# Red below and blue above, on a square of 2 m. The last vertex is in no face, and repeats the first.
IMAGE = Image.fromarray(np.array([[BLUE], [RED]], np.uint8))
SQUARE = np.array([[0.0, 0, 0], [2, 0, 0], [2, 2, 0], [0, 2, 0], [0, 0, 0]])


def textured_obj(folder):
    (folder / "maps").mkdir(parents=True)
    IMAGE.save(folder / "maps" / "two tones.png")
    (folder / "a.mtl").write_text("newmtl tones\nKd 1 1 1\nmap_Kd -s 1 1 1 maps\\two tones.png\n")
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in SQUARE)
    (folder / "a.obj").write_text(
        f"mtllib a.mtl\n{vertices}vt 0 0\nvt 0 1\nusemtl tones\nf -3/2 4/2 1/1 2/1\n"
    )
    return folder / "a.obj"


def textured_glb(folder):
    visual = trimesh.visual.TextureVisuals(uv=SQUARE[:, :2] / 2, image=IMAGE)
    trimesh.Trimesh(SQUARE, [[0, 1, 2], [0, 2, 3]], visual=visual, process=False).export(folder / "a.glb")
    return folder / "a.glb"


@pytest.mark.parametrize("make", [textured_obj, textured_glb])
def test_a_coarse_mesh_is_sampled_with_its_texture_while_rows_stay_its_vertices(tmp_path, make):
    scene = coseg.read_scene(make(tmp_path), up="z")
    np.testing.assert_array_equal(scene.coordinates(), SQUARE)
    assert scene.colors[:4].tolist() == [RED, RED, BLUE, BLUE]
    points, colors = scene.surface.points + scene.origin, scene.surface.colors
    assert np.histogram2d(*points.T[:2], 20, [(0, 2), (0, 2)])[0].min() > 10
    assert (colors[points[:, 1] < 0.99] == RED).all()
    assert (colors[points[:, 1] > 1.01] == BLUE).all()
    assert write_back(scene, tmp_path / "out").working_hash == scene.working_hash
    assert PlyData.read(tmp_path / "out" / f"{scene.path.name}.ply")["face"].count == 2


@pytest.mark.parametrize("end", ["vt 0 1", "1/1 2"])
def test_an_obj_that_ends_before_or_within_its_faces_is_refused(tmp_path, end):
    path = textured_obj(tmp_path)
    path.write_text("".join(path.read_text().partition(end)[:2]))
    with pytest.raises(coseg.FileError, match="cut off"):
        coseg.read_scene(path)


def test_a_fine_mesh_and_a_cloud_need_no_samples():
    assert coseg.from_trimesh(trimesh.creation.icosphere(6)).surface is None
    assert coseg.read_scene(DEMO_SCENES[0]).surface is None


def test_a_missing_texture_is_reported_and_another_s_is_not_overwritten(tmp_path):
    first, second = (textured_obj(tmp_path / name) for name in "ab")
    Image.new("RGB", (2, 2), tuple(GREEN)).save(tmp_path / "b" / "maps" / "two tones.png")
    write_back(coseg.read_scene(first), tmp_path / "out")
    with pytest.raises(coseg.FileError, match=r"two tones\.png: exists"):
        write_back(coseg.read_scene(second.rename(second.with_name("b.obj"))), tmp_path / "out")
    (tmp_path / "a" / "maps" / "two tones.png").unlink()
    assert "two tones.png is missing" in coseg.read_scene(first).remarks[0]


def test_the_parts_of_a_glb_are_put_in_their_places(tmp_path):
    parts = trimesh.Scene()
    for shift in (0, 10):
        pose = trimesh.transformations.translation_matrix([shift, 0, 0])
        parts.add_geometry(trimesh.Trimesh(POINTS, TRIANGLES, process=False), transform=pose)
    parts.export(tmp_path / "a.glb")
    scene = coseg.read_scene(tmp_path / "a.glb")
    np.testing.assert_array_equal(scene.coordinates(), np.vstack([POINTS, POINTS + np.array([10, 0, 0])]))
    np.testing.assert_array_equal(scene.mesh.triangles, np.vstack([TRIANGLES, TRIANGLES + COUNT]))
    assert (scene.frame.up, scene.colors) == ("y", None)


def test_labels_beside_a_file_are_ignored_once_its_points_change(tmp_path):
    back = write_back(coseg.read_scene(sample(tmp_path, "a.npy")), tmp_path / "out")
    np.save(back.path, POINTS[::-1])
    changed = coseg.read_scene(back.path)
    assert coseg.read_labels(changed) is None
    assert "holds no labels for these points" in changed.remarks[-1]


@pytest.mark.parametrize("name", ["binary.ply", "a.xyz"])
@pytest.mark.parametrize("library", ["trimesh", "open3d"])
def test_conversions_keep_rows_colours_and_faces(tmp_path, name, library):
    pytest.importorskip(library)
    scene = coseg.read_scene(sample(tmp_path, name))
    back = getattr(coseg, f"from_{library}")(getattr(coseg, f"to_{library}")(scene))
    assert back.working_hash == scene.working_hash


def test_a_gaussian_splat_has_the_colour_of_its_first_harmonic(tmp_path):
    harmonics = (COLORS / 255 - 0.5) * 2 * np.sqrt(np.pi)
    rows = np.rec.fromarrays([*POINTS.T, *harmonics.T], names="x,y,z,f_dc_0,f_dc_1,f_dc_2")
    PlyData([PlyElement.describe(rows, "vertex")]).write(tmp_path / "a.ply")
    np.testing.assert_array_equal(coseg.read_scene(tmp_path / "a.ply").colors, COLORS)


@given(
    arrays(
        st.sampled_from(["i1", "u2", "i8", "u8", "f2", "f4", ">f8", "?"]),
        st.sampled_from([(5,), (5, 1), (5, 2), (3,)]),
    )
)
def test_an_npz_round_trip_keeps_every_array(extra):
    given = {"xyz": POINTS[:5].astype("f4"), "extra": extra, "title": np.array("kitchen")}
    with tempfile.TemporaryDirectory() as name:
        np.savez(Path(name, "a.npz"), **given)
        with np.load(write_back(coseg.read_scene(Path(name, "a.npz")), Path(name, "out")).path) as back:
            for key, array in given.items():
                np.testing.assert_array_equal(back[key], array)
                assert back[key].dtype.str[1:] == array.dtype.str[1:]


@given(arrays(st.sampled_from(["i2", "f2", "f4", "f8"]), st.tuples(st.integers(1, 5), st.integers(3, 9))))
def test_an_npy_round_trip_keeps_every_value(array):
    array[0] = 1
    with tempfile.TemporaryDirectory() as name:
        np.save(Path(name, "a.npy"), array)
        scene = coseg.read_scene(Path(name, "a.npy"))
        assert_keeps_fields(write_back(scene, Path(name, "out")), scene)
        assert coseg.read_scene(Path(name, "out", "a.npy.ply")).content_hash == scene.content_hash


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_structured_arrays_need_x_y_and_z(tmp_path, name, save):
    save(tmp_path / name, np.ones(5, [("X", "f4"), ("Y", "f4"), ("Z", "f4"), ("tag", "U4"), ("uv", "f4", 2)]))
    scene = coseg.read_scene(tmp_path / name)
    assert_keeps_fields(write_back(scene, tmp_path / "out"), scene)
    save(tmp_path / name, np.ones(5, [("a", "f4")]))
    with pytest.raises(coseg.FileError, match="no fields named x, y and z"):
        coseg.read_scene(tmp_path / name)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "a.npz", points=POINTS, more=trap)
    (tmp_path / "b.npy").write_bytes(pickle.dumps(trap))
    for name in ("a.npy", "a.npz", "b.npy"):
        with pytest.raises(coseg.FileError):
            coseg.read_scene(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_s3dis_objects_become_labels_and_a_bad_line_is_found(tmp_path):
    room = sample(tmp_path, "s3dis")
    found = coseg.read_labels(coseg.read_scene(room))
    assert [found.names[key] for key in found.labels] == ["chair"] + ["clutter"] * (COUNT - 1)
    (room / "Annotations" / "wall_1.txt").write_text("1 2 3 4 5 6\n1 2 3 4 5\x106\n")
    with pytest.raises(coseg.FileError, match=r"wall_1\.txt: line 2"):
        coseg.read_scene(room)


def test_a_kitti_scan_brings_its_labels_along(tmp_path):
    scan = sample(tmp_path / "velodyne", "a.bin")
    (tmp_path / "labels").mkdir()
    np.resize(np.array([0, 40, 10 + (3 << 16)], "<u4"), COUNT).tofile(tmp_path / "labels" / "a.label")
    scene = coseg.read_scene(scan)
    assert coseg.read_labels(scene).labels[:3].tolist() == [-1, 40, 10]
    assert scene.column("instance")[:3].tolist() == [0, 0, 3]
    np.zeros(5, "<u4").tofile(tmp_path / "labels" / "a.label")
    with pytest.raises(coseg.LabelError, match="has 5 labels, but the scene has 60 points"):
        coseg.read_scene(scan)
