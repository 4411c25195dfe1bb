"""Instance ids and boxes in files."""

import csv
import json

import numpy as np
import pytest
from format_samples import WRITERS, assert_keeps_fields, labelling, sample
from scipy.spatial.transform import Rotation

import coseg
from coseg.io.columns import to_rows
from coseg.objects import box_corners


def with_objects(scene):
    """Arguments for `export_scene`, with the objects 3, 8 and 700 and labelled rows in none."""
    given = labelling(scene)
    instances = np.resize([3, 0, 0, 700, 8, 0, 0, 0], len(scene))
    return given | {"objects": coseg.Objects.fit(scene, given["labels"], instances)}


def instances_of(scene):
    return coseg.read_instances(scene, coseg.read_labels(scene).labels)


def scene_with(**fields):
    count = len(next(iter(fields.values())))
    columns = dict(zip("xyz", np.random.default_rng(0).random((3, count)), strict=True))
    return coseg.Scene(coseg.Scene.from_arrays(np.zeros((1, 3))).path, to_rows(columns | fields))


@pytest.mark.parametrize("to", ["same", "ply", "csv", "pointcept"])
@pytest.mark.parametrize("name", WRITERS)
def test_instance_ids_come_back_and_a_second_export_adds_nothing(tmp_path, name, to):
    scene = coseg.read_scene(sample(tmp_path, name))
    given, scenes = with_objects(scene), [scene]
    for folder in ("first", "second"):
        path = tmp_path / folder / coseg.export_name(name, to)
        coseg.export_scene(path, scenes[-1], to, **given)
        scenes.append(coseg.read_scene(path))
        np.testing.assert_array_equal(instances_of(scenes[-1]), given["objects"].instances)
    assert scenes[1].columns.keys() == scenes[2].columns.keys()
    if to == "same" and name not in ("pointcept", "s3dis"):
        assert_keeps_fields(scenes[1], scene)


@pytest.mark.parametrize(("to", "ids"), [("kitti", [3, 8, 700]), ("scannet-instances", [1, 2, 3])])
def test_instance_ids_come_back_from_files_of_labels(tmp_path, to, ids):
    scene = coseg.read_scene(sample(tmp_path, "a.las"))
    given, path = with_objects(scene), tmp_path / "out" / coseg.export_name("my scan.las", to)
    coseg.export_scene(path, scene, to, **given)
    back = coseg.with_label_file(scene, path)
    np.testing.assert_array_equal(instances_of(back), np.append(ids, 0)[given["objects"].places()])
    assert coseg.read_labels(back).labels[[0, 3]].tolist() == [1, 300]
    if to != "kitti":
        assert path.read_text().splitlines()[2] == "predicted_masks/my_scan_700.txt 300 1.0000"


@pytest.mark.parametrize(
    ("field", "to", "kept_as"),
    [("instance", "ply", "instance"), ("instance", "pointcept", "instance_1")]
    + [("Scalar_Instance", to, "Scalar_Instance_1") for to in ("ply", "pointcept")],
)
def test_a_files_own_ids_are_never_lost(tmp_path, field, to, kept_as):
    scene = scene_with(**{field: np.arange(16, dtype="u1")})
    given, path = with_objects(scene), tmp_path / coseg.export_name("a.ply", to)
    coseg.export_scene(path, scene, to, **given)
    back = coseg.read_scene(path)
    assert back.columns[kept_as].tolist() == list(range(16))
    np.testing.assert_array_equal(instances_of(back), given["objects"].instances)


@pytest.mark.parametrize(
    ("field", "values", "expected"),
    [
        ("instance", [0, 0, 5, 5, 0, 0], [0, 0, 5, 5, 0, 0]),  # 0 is none
        ("instance", [0, 0, 1, 2, -1, 3], [3, 3, 1, 2, 0, 0]),  # -1 is none
        ("instance", [0, 0, 1, 1, 2, 3], [3, 3, 1, 1, 2, 0]),  # every row has one, from 0
        ("instance", [1, 0, 1, 2, 0, 0], [1, 0, 3, 2, 0, 0]),  # counted within each class
        ("scalar_instance", [0, 0, 4.0, np.nan, 9, 9], [0, 0, 4, 0, 9, 0]),  # saved by CloudCompare
        ("object", [0.5] * 6, None),
        ("instance", [0] * 6, None),
    ],
)
def test_other_programs_ids_are_understood(field, values, expected):
    found = coseg.read_instances(scene_with(**{field: np.array(values)}), np.array([1, 1, 2, 2, 2, 0]))
    assert (found if found is None else found.tolist()) == expected


@pytest.mark.parametrize(("units", "scale"), [("m", 1), ("mm", 1000), ("ft", 1 / 0.3048)])
@pytest.mark.parametrize("up", coseg.UP_AXES)
def test_a_box_encloses_the_same_points_in_the_files_own_frame(tmp_path, up, units, scale):
    upright = box_corners(np.array([1, 2, 0.5, 2, 0.8, 1.1, 0.4]))
    points = np.empty((8, 3))
    axes, signs = np.array(coseg.UP_AXES[up]).T
    points[:, axes] = upright * signs * scale
    points += (500_000, 4_000_000, 100)
    scene = coseg.Scene.from_arrays(points).with_frame(units=units, up=up)
    objects = coseg.Objects.fit(scene, np.full(8, 4), np.full(8, 9))
    for name in ("a.json", "a.csv"):
        coseg.write_boxes(tmp_path / name, scene, objects, names={4: "=chair"})

    [box] = json.loads((tmp_path / "a.json").read_text())["objects"]
    centre, size, angles = (list(box[key].values()) for key in ("centroid", "dimensions", "rotations"))
    inside = Rotation.from_euler("xyz", angles, degrees=True).inv().apply(points - centre)
    np.testing.assert_allclose(np.abs(inside), np.tile(size, (8, 1)) / 2, atol=1e-4 * scale)
    assert (box["name"], box["instance"], list(box["rotations"])) == ("=chair", 9, ["x", "y", "z"])
    _, row = csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert row[:5] == ["9", "4", "'=chair", "1.0", "8"]
    assert list(map(float, row[5:])) == centre + size + angles


def test_no_objects_make_an_empty_list(tmp_path):
    scene = coseg.read_scene(sample(tmp_path, "a.las"))
    for to in ("labelcloud", "boxes", "scannet-instances"):
        coseg.export_scene(tmp_path / coseg.export_name("a.las", to), scene, to, **labelling(scene))
    assert json.loads((tmp_path / "a.json").read_text())["objects"] == []
    assert len((tmp_path / "a.boxes.csv").read_text().splitlines()) == 1
    assert (tmp_path / "a.txt").read_text() == ""


def test_a_table_of_boxes_is_not_taken_for_a_scene(tmp_path):
    scene = coseg.read_scene(sample(tmp_path, "a.las"))
    coseg.export_scene(tmp_path / "a.boxes.csv", scene, "boxes", **with_objects(scene))
    assert coseg.find_scenes([tmp_path]) == [scene.path]
