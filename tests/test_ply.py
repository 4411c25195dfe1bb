import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from plyfile import PlyData, PlyElement

import coseg
from coseg import Source

TEXT = (
    b"ply\nformat ascii 1.0\ncomment made by a test\nelement vertex 3\n"
    b"property float x\nproperty float y\nproperty float z\n"
    b"property uchar red\nproperty uchar green\nproperty uchar blue\n"
    b"element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    b"0 0 0 255 0 0\n1.5 0 0 0 255 0\n0 2.25 1 0 0 255\n3 0 1 2\n"
)
ENCODINGS = [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}]


def read(folder, content):
    (folder / "in.ply").write_bytes(content)
    return coseg.read_scene(folder / "in.ply")


def with_fields(folder, **fields):
    count = len(next(iter(fields.values())))
    columns = {axis: np.arange(count, dtype="f4") for axis in "xyz"} | fields
    rows = np.rec.fromarrays(list(columns.values()), names=list(columns))
    PlyData([PlyElement.describe(rows, "vertex")]).write(folder / "in.ply")
    return coseg.read_scene(folder / "in.ply")


def write(path, scene, labels=1, source=Source.PREDICTED, names=None):
    labels, sources = (np.broadcast_to(values, len(scene)) for values in (labels, source))
    coseg.write_scene(
        path, scene, labels=labels, confidence=np.full(len(scene), 0.5), sources=sources, names=names
    )
    return coseg.read_scene(path)


@st.composite
def tables(draw):
    extra = draw(st.lists(st.sampled_from(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]), max_size=4))
    fields = [(axis, draw(st.sampled_from(["f4", "f8"]))) for axis in "xyz"]
    fields += [(f"scalar_f{index}", kind) for index, kind in enumerate(extra)]
    rows = draw(arrays(np.dtype(draw(st.permutations(fields))), st.integers(1, 8)))
    rows[0] = 0
    return rows


@given(tables(), st.sampled_from(ENCODINGS))
def test_a_round_trip_keeps_every_value_and_type(rows, encoding):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        PlyData([PlyElement.describe(rows, "vertex")], **encoding).write(folder / "in.ply")
        scene = coseg.read_scene(folder / "in.ply")
        assert write(folder / "out.ply", scene).content_hash == scene.content_hash
        back = PlyData.read(folder / "out.ply", mmap=False)
    assert back.text == encoding.get("text", False)
    for field in rows.dtype.names:
        assert back["vertex"][field].dtype.str[1:] == rows[field].dtype.str[1:]
        np.testing.assert_array_equal(back["vertex"][field], rows[field])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_faces_lists_and_comments_pass_through(tmp_path, encoding):
    vertices = np.array(
        [(i, 0, 0, np.arange(i + 1)) for i in range(4)], [*((a, "f4") for a in "xyz"), ("seen", "O")]
    )
    faces = np.array([(np.arange(3),), (np.arange(4),)], [("vertex_indices", "O")])
    elements = [PlyElement.describe(faces, "face"), PlyElement.describe(vertices, "vertex")]
    PlyData(elements, comments=["TextureFile a.png"], **encoding).write(tmp_path / "in.ply")
    write(tmp_path / "out.ply", coseg.read_scene(tmp_path / "in.ply"))
    back = PlyData.read(tmp_path / "out.ply")
    assert [list(face) for face in back["face"]["vertex_indices"]] == [[0, 1, 2], [0, 1, 2, 3]]
    assert [len(seen) for seen in back["vertex"]["seen"]] == [1, 2, 3, 4]
    assert back["vertex"]["x"].tolist() == [0, 1, 2, 3]
    assert back.comments == ["TextureFile a.png"]


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace(b"\n", b"\r\n"),
        TEXT.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + TEXT,
        TEXT.replace(b"\n", b" \n\n"),
        TEXT.replace(b"a test", "Zoë".encode("latin-1")),
        TEXT.replace(b" 255", b"\t255.0"),
        TEXT.replace(b"red", b"Red").replace(b"float x", b"float X"),
        TEXT.rstrip(),
    ],
)
def test_text_as_people_save_it_reads_like_clean_text(tmp_path, content):
    clean, saved = read(tmp_path, TEXT), read(tmp_path, content)
    assert saved.colors.tolist() == [[255, 0, 0], [0, 255, 0], [0, 0, 255]]
    assert write(tmp_path / "out.ply", saved).content_hash == clean.content_hash


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_binary_data_may_begin_with_a_line_ending(tmp_path, ending):
    lines = [b"ply", b"format binary_little_endian 1.0", b"element vertex 1"]
    lines += [b"property uchar " + axis for axis in (b"x", b"y", b"z")]
    assert read(tmp_path, ending.join([*lines, b"end_header", b"\n\r\n"])).fields.tolist() == [(10, 13, 10)]


def test_survey_coordinates_keep_their_millimetres(tmp_path):
    scene = read(tmp_path, TEXT.replace(b"\n0 ", b"\n4500000.001 ").replace(b"1.5 ", b"4500000.004 "))
    assert scene.points[1, 0] - scene.points[0, 0] == pytest.approx(0.003, abs=1e-6)
    assert write(tmp_path / "out.ply", scene).fields["x"].tolist() == [4500000.001, 4500000.004, 4500000.001]


@pytest.mark.parametrize(
    "values",
    [np.array([0, 128, 255], "u1"), np.array([0, 32896, 65535], "u2"), np.array([0, 0.502, 1], "f4")],
)
def test_colour_of_any_depth_becomes_bytes(tmp_path, values):
    assert with_fields(tmp_path, red=values, green=values, blue=values).colors[:, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "empty"),
        (b"LASF" + bytes(300), "not a PLY"),
        (TEXT[:60], "header is cut off"),
        (TEXT[: TEXT.index(b"0 2.25")], "cut off after 2 of 3 vertex"),
        (TEXT[:-8], "cut off after 0 of 1 face"),
        (TEXT[:-4], "cut off"),
        (TEXT.replace(b"vertex 3", b"vertex 2"), "4 rows where its header describes 3"),
        (TEXT.replace(b"vertex 3", b"vertex 0"), "no points"),
        (TEXT.replace(b"float z", b"float w"), "no x, y and z"),
        (TEXT.replace(b"1.5", b"1,5"), "line 15 has '1,5'"),
        (TEXT.replace(b"list uchar int", b"list int"), "malformed at the element face"),
        (TEXT.replace(b"255 0 0\n", b"256 0 0\n"), "red = 256"),
        (TEXT.replace(b"ascii", b"binary_big_endian").replace(b"vertex 3", b"vertex 99999999"), "cut off"),
        (TEXT.replace(b"vertex 3", b"vertex 9999999999"), "over the limit of 100,000,000"),
    ],
)
def test_a_bad_file_gets_one_line_with_its_name_and_fault(tmp_path, content, fault):
    with pytest.raises(coseg.FileError, match=rf"^\S+in\.ply: [^\n]*{fault}[^\n]*$"):
        read(tmp_path, content)


def test_a_binary_file_cut_anywhere_is_refused(tmp_path):
    (tmp_path / "text.ply").write_bytes(TEXT)
    PlyData(PlyData.read(tmp_path / "text.ply").elements).write(tmp_path / "whole.ply")
    whole = (tmp_path / "whole.ply").read_bytes()
    for length in range(len(whole)):
        with pytest.raises(coseg.FileError):
            read(tmp_path, whole[:length])


def test_the_input_is_not_overwritten_under_another_name(tmp_path):
    scene = read(tmp_path, TEXT)
    (tmp_path / "link.ply").symlink_to(scene.path)
    with pytest.raises(coseg.FileError, match="overwrite"):
        write(tmp_path / "link.ply", scene)
    assert scene.path.read_bytes() == TEXT


def test_labels_sources_and_names_reopen_but_predictions_are_not_labels(tmp_path):
    names = {1: 'a "chair"\nend_header', 70000: "椅子"}
    sources = [Source.PAINTED, Source.ACCEPTED, Source.PREDICTED]
    stored = coseg.read_labels(
        write(tmp_path / "out.ply", read(tmp_path, TEXT), [70000, 0, 1], sources, names)
    )
    assert stored.labels.tolist() == [70000, 0, -1]
    assert stored.sources.tolist() == [Source.PAINTED, Source.ACCEPTED, Source.NONE]
    assert stored.names == names


def test_float_labels_are_read_if_whole(tmp_path):
    scene = with_fields(tmp_path, scalar_Label=np.array([2, 0, np.nan, -100], "f4"))
    assert coseg.read_labels(scene).labels.tolist() == [2, 0, -1, -1]
    assert coseg.read_labels(scene, unlabelled=0).labels.tolist() == [2, -1, -1, -1]
    with pytest.raises(coseg.LabelError, match=r"row 2 has the label 0\.5"):
        coseg.read_labels(with_fields(tmp_path, label=np.array([1, 0.5], "f4")))


def test_replaced_labels_stay_in_the_file(tmp_path):
    old = np.array([7, 8], "f4")
    out = write(tmp_path / "out.ply", with_fields(tmp_path, label=old + 1, scalar_label=old))
    assert out.fields[["label", "scalar_label_1", "scalar_label"]].tolist() == [(8, 7, 1), (9, 8, 1)]
    assert write(tmp_path / "again.ply", out, labels=2).fields.dtype == out.fields.dtype


def test_real_files_come_back_whole(tmp_path, shared_scans):
    paths = sorted((shared_scans / "files").glob("*.ply"))
    assert paths
    for path in paths:
        scene = coseg.read_scene(path)
        out = write(tmp_path / "out.ply", scene)
        assert len(scene) == PlyData.read(path)["vertex"].count
        for name in scene.fields.dtype.names:
            np.testing.assert_array_equal(out.fields[name], scene.fields[name])
