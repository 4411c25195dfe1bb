import tempfile
from pathlib import Path

import numpy as np
import pytest
from format_samples import PTX_HEADER, assert_keeps_fields, write_back
from hypothesis import given
from hypothesis import strategies as st

import coseg

ROWS = "1.5,-2.25,300,255,0,10\n4,5.125,6,0,128,20\n7.75,8,-9.5,30,40,50\n"
CLEAN = "x,y,z,red,green,blue\n" + ROWS
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(folder, content, name="scan.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return coseg.read_scene(folder / name, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\ufeff" + ROWS,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        ROWS.replace(",", "\t\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        "x,y,z,red,green,blue\n" + ROWS.replace("\n", ",\n"),
        EUROPEAN,
        EUROPEAN.replace(";", " "),
        "".join('"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()),
        "Site 12, scanned 2024-03-01\n\n" + CLEAN,
        "Scan 12 03 2024\n" + ROWS.replace(",", " "),
        ("Küche\n" + CLEAN).encode("latin-1"),
        "sep=;\n" + EUROPEAN,
        CLEAN.replace("\n", "\n\n,,,,,\n"),
        CLEAN.upper(),
        "//X,Y,Z,R,G,B\n3\n" + ROWS,
        "# x y z r g b\n" + ROWS.replace(",", " ").replace("\n", "\n# a comment\n", 1),
        "Easting (m),Northing (m),Elevation (m),R,G,B\n" + ROWS,
        "X [m] Y [m] Z [m] R G B\n" + ROWS.replace(",", " "),
        CLEAN.rstrip(),
    ],
)
@pytest.mark.parametrize("name", ["scan.csv", "SCAN.TXT"])
def test_text_as_people_save_it_reads_like_clean_text(tmp_path, content, name):
    scene = read(tmp_path, content, name)
    assert scene.coordinates().tolist() == [[1.5, -2.25, 300], [4, 5.125, 6], [7.75, 8, -9.5]]
    assert scene.colors.tolist() == [[255, 0, 10], [0, 128, 20], [30, 40, 50]]
    assert len(scene.columns) == 6
    assert_keeps_fields(write_back(scene, tmp_path / "out"), scene)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (CLEAN.replace("5.125", "5.1\x1025"), "line 3 has '5.1"),
        (ROWS.replace("1.5", "#DIV/0!"), "line 1 has '#DIV/0!'"),
        (ROWS.replace("1.5,", '"1,001.5",').replace("\n4,", '\n"1,004.0",'), "line 1 has '1,001.5'"),
        (EUROPEAN.replace("5,125", "5.125"), "line 3 has '5.125'.*decimal comma"),
        (CLEAN[:-7], "line 4 should have 6 values but has 4"),
        (CLEAN.replace(",128", ",1,28"), "line 3 should have 6 values but has 7"),
        ("x,y,z\n1,5,2,5,3,5\n", "header has 3 columns but its rows have 6"),
        ("a,b,c\n1,2,3\n", "does not name x, y and z.*--columns"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("x,y,z\n", "no line holds three numbers"),
    ],
)
def test_an_ambiguous_or_damaged_file_gets_its_cause(tmp_path, content, fault):
    with pytest.raises(coseg.FileError, match=fault):
        read(tmp_path, content)


def test_the_copy_keeps_the_title_the_dialect_and_text_cells(tmp_path):
    content = '\ufeffSite A\r\nId;Z (mm);Y;X (mm);Note\r\n007;1,5;2;3;"a; b"\r\n008;;5;6;NA\r\n'
    scene = read(tmp_path, content)
    assert scene.valid.tolist() == [True, False]
    assert scene.frame.units == "mm"
    assert write_back(scene, tmp_path / "out").path.read_bytes().decode().split("\r\n") == [
        "\ufeffSite A",
        "Id;Z (mm);Y;X (mm);Note;scalar_label;scalar_confidence;scalar_source",
        '007;1,5;2,0;3,0;"a; b";1;0,25;1',
        "008;nan;5,0;6,0;NA;-1;0,0;0",
        "",
    ]


@given(
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 3, st.floats(), st.integers(-(2**63), 2**63)), min_size=1),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (" ", ".")]),
)
def test_a_round_trip_keeps_every_value(rows, dialect):
    separator, decimal = dialect
    lines = [
        separator.join(map(str, row)).replace(".", decimal) for row in [(*"xyz", "value", "time"), *rows]
    ]
    with tempfile.TemporaryDirectory() as name:
        back = write_back(read(Path(name), "\n".join(lines), "scan.txt"), Path(name, "out"))
    np.testing.assert_array_equal(back.vectors(*"xyz", "value"), [row[:4] for row in rows])
    assert [int(cell) for cell in back.column("time")] == [row[4] for row in rows]


@pytest.mark.parametrize("order", ["xyzirgb", "xyzrgb?", "#xyzrgb", "xyzuvwrgb", "xyzi"])
def test_columns_without_a_header_are_guessed_and_reported(tmp_path, order):
    rng = np.random.default_rng(0)
    shade, normals = rng.integers(0, 200, 50), rng.normal(size=(3, 50))
    values = {key: rng.random(50) for key in "xyz"} | {key: shade + rng.integers(0, 50, 50) for key in "rgb"}
    values |= {"i": rng.integers(0, 255, 50), "?": rng.integers(0, 5, 50), "#": np.arange(50)}
    values |= dict(zip("uvw", normals / np.linalg.norm(normals, axis=0), strict=True))
    np.savetxt(tmp_path / "scan.xyz", np.column_stack([values[key] for key in order]))
    scene = coseg.read_scene(tmp_path / "scan.xyz")
    meaning = dict(
        zip(
            "rgbuvwi?#",
            ["red", "green", "blue", "nx", "ny", "nz", "intensity", "column_7", "id"],
            strict=True,
        )
    )
    assert list(scene.columns) == [meaning.get(key, key) for key in order]
    assert ",".join(scene.columns) in scene.remarks[0]


def test_columns_can_be_named(tmp_path):
    scene = read(tmp_path, "2 1.5 0.5 3\n", columns=["label", "y", "x", "z"])
    assert (scene.coordinates().tolist(), coseg.read_labels(scene).labels.tolist()) == ([[0.5, 1.5, 3]], [2])
    with pytest.raises(coseg.FileError, match="it has 4 columns"):
        coseg.read_scene(scene.path, columns=[*"xyz"])


def test_labels_may_be_words(tmp_path):
    found = coseg.read_labels(read(tmp_path, "x,y,z,label\n1,2,3,wall\n1,2,4,\n1,2,5,chair\n"))
    assert (found.labels.tolist(), found.names) == ([2, -1, 1], {1: "chair", 2: "wall"})


def test_ptx_scans_take_their_poses_and_rays_without_a_return_stay_rows(tmp_path):
    turned = PTX_HEADER.replace("1 0 0 0\n0 1 0 0", "0 1 0 0\n-1 0 0 0").replace("0 0 0 1", "10 20 30 1")
    scene = read(tmp_path, f"1\n1\n{PTX_HEADER}1 2 3 0.5\n2\n1\n{turned}1 2 3 0.5\n0 0 0 0.5\n", "scan.ptx")
    np.testing.assert_array_equal(scene.coordinates(), [[1, 2, 3], [8, 21, 33], [np.nan] * 3])
    assert scene.column("scan").tolist() == [0, 1, 1]


def test_pts_may_have_several_scans_or_no_count(tmp_path):
    several = read(tmp_path, "1\n1 2 3\n2\n4 5 6\n7 8 9\n", "scan.pts")
    plain = read(tmp_path, "1 2 3\n4 5 6\n7 8 9\n", "plain.pts")
    assert write_back(plain, tmp_path / "out").content_hash == several.content_hash
