import json

import laspy
import numpy as np
import pytest
from format_samples import COLORS, COUNT, POINTS, WRITERS, contents, labelling, las_data, sample
from plyfile import PlyData

import coseg
from coseg import Source


@pytest.fixture
def labelled(tmp_path):
    """A LAS with the labels 1 (painted), -1, 0 (painted) and 300 (predicted) in turn."""
    scene = coseg.read_scene(sample(tmp_path / "raw", "a.laz"))
    sources = np.resize([Source.PAINTED, Source.NONE, Source.PAINTED, Source.PREDICTED], COUNT)
    changes = {"sources": sources, "names": {1: "chair", 300: "table"}}
    return coseg.write_scene(tmp_path / "a.laz", scene, **labelling(scene) | changes)[0]


@pytest.mark.parametrize("to", ["ply", "csv", "pointcept"])
@pytest.mark.parametrize("name", WRITERS)
def test_exports_reopen_as_the_same_scene_with_the_same_labels(tmp_path, name, to):
    scene = coseg.read_scene(sample(tmp_path, name))
    path, given = tmp_path / "out" / coseg.export_name(name, to), labelling(scene)
    assert all(written.exists() for written in coseg.export_scene(path, scene, to, **given))
    back = coseg.read_scene(path)
    found = coseg.read_labels(back)
    assert (back.content_hash, back.frame.key, found.names) == (
        scene.content_hash,
        scene.frame.key,
        given["names"],
    )
    np.testing.assert_array_equal(found.labels, given["labels"])
    np.testing.assert_array_equal(found.sources, given["sources"])


def test_a_ply_is_laid_out_for_cloudcompare(fspcs, labelled, tmp_path):
    assert fspcs("export", labelled, "--out", "out")[0] == 0
    vertex = PlyData.read(tmp_path / "out" / "a.ply")["vertex"]
    assert vertex.data.dtype.names[:6] == ("x", "y", "z", "red", "green", "blue")
    np.testing.assert_array_equal(vertex["red"], COLORS[:, 0], strict=True)
    np.testing.assert_array_equal(vertex["red_original"], laspy.read(labelled).red)
    assert vertex["scalar_label"][:4].tolist() == [1, -1, 0, 300]


def test_a_pointcept_folder_has_its_arrays_and_nothing_beside_it(fspcs, labelled, tmp_path):
    fspcs("export", labelled, "--format", "pointcept", "--no-predictions", "--out", "out")
    [folder] = (tmp_path / "out").iterdir()
    np.testing.assert_array_equal(np.load(folder / "coord.npy"), POINTS)
    np.testing.assert_array_equal(np.load(folder / "color.npy"), COLORS, strict=True)
    assert np.load(folder / "segment.npy")[:4].tolist() == [1, -1, 0, -1]
    assert json.loads((folder / "classes.json").read_text())["classes"] == {"1": "chair", "300": "table"}


@pytest.mark.parametrize(
    ("to", "name", "load"),
    [("kitti", "a.label", lambda p: np.fromfile(p, "<u4")), ("scannet", "a.txt", np.loadtxt)],
)
def test_files_of_labels_keep_background_apart_and_can_be_imported(fspcs, labelled, tmp_path, to, name, load):
    fspcs("export", labelled, "--format", to, "--id", "Chair=5", "--id", "300=7", "--out", "out")
    assert load(tmp_path / "out" / name)[:4].tolist() == [5, 0, 65535, 7]
    assert fspcs("export", "raw/a.laz", "--labels", f"out/{name}", "--out", "imported")[0] == 0
    found = coseg.read_labels(coseg.read_scene(tmp_path / "imported" / "a.ply"))
    assert (found.labels[:4].tolist(), found.names) == ([5, -1, 0, 7], {5: "chair", 7: "table"})


def test_scenes_with_one_name_do_not_collide(fspcs, tmp_path):
    for folder, name in [("x", "a.las"), ("x", "a.xyz"), ("y", "a.las"), ("z", "a.las")]:
        sample(tmp_path / "in" / folder, name)
    assert fspcs("export", "in", "--format", "csv", "--out", "out")[0] == 0
    written = sorted(path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.glob("out/**/*.csv"))
    assert written == ["a.las.csv", "a.xyz.csv", "y/a.csv", "z/a.csv"]


def test_awkward_fields_are_carried_or_reported(fspcs, tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z,Höhe 2%41,note\n1,2,3,4,cracked\n", "utf-8")
    np.savez(tmp_path / "b.npz", **{"xyz": POINTS[:1], "=time": np.array([2**60 + 1])})
    assert "no room for note" in fspcs("export", "a.csv", "b.npz", "--out", "out")[1]
    assert coseg.read_scene(tmp_path / "out" / "a.ply").column("Höhe_2%41").tolist() == [4]
    assert coseg.read_scene(tmp_path / "out" / "b.ply").vectors("=time_high", "=time_low").tolist() == [
        [2**28, 1]
    ]
    fspcs("export", "b.npz", "--format", "csv", "--out", "out")
    assert (tmp_path / "out" / "b.csv").read_text().startswith("x,y,z,'=time,")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "a.laz", "--format", "same", "--overwrite", "--out", "."], "would overwrite an input"),
        (["export", "raw/a.laz", "--format", "same", "--out", "."], "exists. Give --overwrite"),
        (["export", "a.laz", "--format", "dwg", "--out", "out"], "'dwg' is not known"),
        (["export", "a.laz", "--format", "classification", "--out", "out"], "class 300 does not fit"),
        (["export", "a.laz", "--format", "kitti", "--id", "1=70000", "--out", "out"], "70000 does not fit"),
        (["export", "a.laz", "--id", "sofa=3", "--out", "out"], "(chair, table)"),
        (["export", "a.laz", "--id", "1=300", "--out", "out"], "class 300 is in use"),
        (["export", "a.laz", "--label-field", "kind", "--out", "out"], "has no field 'kind'"),
        (["export", "a.laz", "--labels", "gone.label", "--out", "out"], "gone.label: cannot be read"),
        (["info", "a.laz", "--units", "yards"], "'yards' are not known"),
        (["info", "raw"], "raw: the folder holds no scene"),
        (["info", "two\nlines.ply"], "two lines.ply: cannot be read"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(fspcs, labelled, tmp_path, arguments, message):
    before = contents(tmp_path)
    status, _, errors = fspcs(*arguments)
    assert (status, len(errors.splitlines())) == (1, 1)
    assert message in errors
    assert contents(tmp_path) == before


def test_info_gives_rows_fields_extent_frame_and_labels(fspcs, labelled):
    facts = json.loads(fspcs("info", labelled, "--json", "--units", "cm")[1])
    assert (facts["rows"], facts["fields"]["red"], facts["units"], facts["units_from"]) == (
        COUNT,
        "uint16",
        "cm",
        "given",
    )
    assert facts["extent"]["min"] == POINTS.min(axis=0).tolist()
    assert facts["extent"]["metres"] == pytest.approx(np.ptp(POINTS, axis=0) / 100)
    assert facts["labels"]["classes"][-1] == {"id": 300, "name": "table", "rows": 15}
    text = fspcs("info", labelled)[1]
    assert "m (assumed), z up (assumed)" in text
    assert "1 chair: 15" in text


def test_a_write_that_fails_leaves_the_earlier_file_whole(tmp_path, labelled, monkeypatch):
    las_data().write(tmp_path / "other.las")
    scene, before = coseg.read_scene(tmp_path / "other.las"), contents(tmp_path)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    for path, to in [(labelled, "same"), (tmp_path / "folder", "pointcept")]:
        with pytest.raises(coseg.FileError, match="No space left"):
            coseg.export_scene(path, scene, to, **labelling(scene))
    assert contents(tmp_path) == before
    assert not list(tmp_path.glob(".*"))
