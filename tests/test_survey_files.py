"""LAS, PCD and E57, with their own libraries as the judges."""

import tempfile
from pathlib import Path

import laspy
import numpy as np
import pye57
import pypcd4
import pytest
from format_samples import COUNT, POINTS, assert_keeps_fields, labelling, las_data, write_back
from hypothesis import given
from hypothesis import strategies as st
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList

import coseg

FEET = 'PROJCS["a",GEOGCS["b",UNIT["degree",0.0174532925]],UNIT["foot",0.3048]]'


@given(st.sampled_from([0, 1, 2, 3, 6, 7, 8]), st.sampled_from([".las", ".laz"]), st.integers(0, 2**32))
def test_a_las_round_trip_keeps_every_bit(point_format, suffix, seed):
    header = laspy.LasHeader(point_format=point_format)
    header.scales, header.offsets = np.array([0.001, 0.01, 0.00025]), np.array([5e5, 4.5e6, -3.3])
    header.add_extra_dim(laspy.ExtraBytesParams("amplitude", "i2", "dB", offsets=[1.0], scales=[0.01]))
    header.add_extra_dim(laspy.ExtraBytesParams("direction", "3u4"))
    raw = np.frombuffer(
        np.random.default_rng(seed).bytes(20 * header.point_format.size), header.point_format.dtype()
    )
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, f"scan{suffix}")
        laspy.LasData(header, laspy.PackedPointRecord(raw.copy(), header.point_format)).write(path)
        stored = laspy.read(path)
        back = laspy.read(write_back(coseg.read_scene(path), Path(name, "out")).path)
    assert (back.header.point_format.id, back.header.are_points_compressed) == (
        point_format,
        suffix == ".laz",
    )
    assert back.label.tolist() == [1, -1, 0, 300] * 5
    np.testing.assert_array_equal(back.amplitude, stored.amplitude)
    for field in raw.dtype.names:
        assert back.points.array[field].tobytes() == stored.points.array[field].tobytes()


def test_las_records_and_another_program_s_labels_are_kept(tmp_path):
    las = las_data(7)
    las.add_extra_dim(laspy.ExtraBytesParams("label", "u1"))
    las.label = np.arange(COUNT)
    las.vlrs.append(laspy.VLR("LASF_Spec", 0, "classes", b"\x40" + b"bike-rack".ljust(15, b"\0")))
    las.evlrs = VLRList([laspy.VLR("maker", 7, "after the points", b"\1\2\3")])
    las.header.file_source_id = 12
    las.write(tmp_path / "scan.las")
    path = write_back(coseg.read_scene(tmp_path / "scan.las"), tmp_path / "out").path
    back = laspy.read(path)
    assert back.label_1.tolist() == list(range(COUNT))
    assert (back.header.file_source_id, back.evlrs[0].record_data) == (12, b"\1\2\3")
    assert (b"bike-rack" in path.read_bytes()) == (b"bike-rack" in (tmp_path / "scan.las").read_bytes())


@pytest.mark.parametrize(
    ("wkt", "scales"),
    [
        (FEET, [0.3048] * 3),
        (f'COMPD_CS["c",{FEET},VERT_CS["d",UNIT["metre",1]]]', [0.3048, 0.3048, 1]),
        ('GEOGCS["WGS 84",UNIT["degree",0.0174532925]]', [111_320, 111_320, 1]),
    ],
)
def test_las_units_come_from_the_coordinate_system(tmp_path, wkt, scales):
    las = las_data(7)
    las.vlrs.append(WktCoordinateSystemVlr(wkt))
    las.write(tmp_path / "scan.las")
    scene = coseg.read_scene(tmp_path / "scan.las")
    assert scene.frame.units_from == "file"
    np.testing.assert_allclose(np.ptp(scene.points, axis=0), np.ptp(POINTS, axis=0) * scales, rtol=1e-3)


def test_las_classes_are_labels_and_change_only_on_request(tmp_path):
    las = las_data()
    las.classification = np.resize([0, 1, 2, 6], COUNT)
    las.write(tmp_path / "scan.las")
    scene = coseg.read_scene(tmp_path / "scan.las")
    found = coseg.read_labels(scene)
    assert (found.labels[:4].tolist(), found.names) == ([-1, -1, 2, 6], {2: "ground", 6: "building"})
    assert_keeps_fields(write_back(scene, tmp_path / "out"), scene)

    with pytest.raises(coseg.LabelError, match=r"class 300 does not fit .* end at 31"):
        coseg.export_scene(tmp_path / "new.las", scene, "classification", **labelling(scene))
    given = labelling(scene) | {"labels": np.resize([9, -1, 0, 31], COUNT)}
    coseg.export_scene(tmp_path / "new.las", scene, "classification", **given)
    back = laspy.read(tmp_path / "new.las")
    assert list(back.classification[:4]) == [9, 1, 2, 31]
    assert list(back.classification_1[:4]) == [0, 1, 2, 6]


def test_a_laz_whose_chunk_claims_gigabytes_is_refused_before_decompressing(tmp_path):
    las_data(7).write(tmp_path / "scan.laz")
    header, content = (
        laspy.read(tmp_path / "scan.laz").header,
        bytearray((tmp_path / "scan.laz").read_bytes()),
    )
    content[header.offset_to_point_data + 8 + header.point_format.size + 7] = 0xF0
    (tmp_path / "scan.laz").write_bytes(content)
    with pytest.raises(coseg.FileError, match="damaged at byte"):
        coseg.read_scene(tmp_path / "scan.laz")


def test_the_oldest_las_can_be_written_back(tmp_path):
    las_data().write(tmp_path / "scan.las")
    content = (tmp_path / "scan.las").read_bytes()
    (tmp_path / "scan.las").write_bytes(content[:25] + b"\0" + content[26:])
    scene = coseg.read_scene(tmp_path / "scan.las")
    assert_keeps_fields(write_back(scene, tmp_path / "out"), scene)


def test_a_labelled_copc_is_still_a_copc(tmp_path, shared_scans):
    scene = coseg.read_scene(shared_scans / "files" / "1.2-with-color.copc.laz")
    with (
        laspy.CopcReader.open(scene.path) as before,
        laspy.CopcReader.open(write_back(scene, tmp_path).path) as after,
    ):
        for level in (0, 1, None):
            np.testing.assert_array_equal(after.query(level=level).X, before.query(level=level).X)
        assert set(after.query().label) == {-1, 0, 1, 300}


@given(
    st.lists(st.sampled_from(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]), max_size=4),
    st.sampled_from(["ascii", "binary", "binary_compressed"]),
    st.integers(0, 2**32),
)
def test_a_pcd_round_trip_keeps_every_value(kinds, encoding, seed):
    rng, names = np.random.default_rng(seed), [*"xyz", *(f"field{index}" for index in range(len(kinds)))]
    columns = [*POINTS.T, *(np.nan_to_num(np.frombuffer(rng.bytes(COUNT * int(k[1])), k)) for k in kinds)]
    cloud = pypcd4.PointCloud.from_points(columns, names, [np.dtype(k) for k in ["f4"] * 3 + kinds])
    cloud.metadata = cloud.metadata.derive(width=COUNT // 2, height=2, viewpoint=(1, 2, 3, 0, 1, 0, 0))
    with tempfile.TemporaryDirectory() as name:
        cloud.save(Path(name, "scan.pcd"), pypcd4.Encoding(encoding))
        scene = coseg.read_scene(Path(name, "scan.pcd"))
        stored, back = (
            pypcd4.PointCloud.from_path(s.path) for s in (scene, write_back(scene, Path(name, "out")))
        )
    np.testing.assert_array_equal(scene.coordinates(), POINTS)
    for key in ("width", "height", "viewpoint", "data"):
        assert getattr(back.metadata, key) == getattr(stored.metadata, key)
    for field in names:
        np.testing.assert_array_equal(back.pc_data[field], stored.pc_data[field], strict=True)


@pytest.mark.parametrize("red", ["16711680", "2.3418052e-38"])
def test_pcd_with_counts_padding_packed_colour_and_missing_points(tmp_path, red):
    header = "FIELDS x y z _ rgb histogram _\nSIZE 4 4 4 1 4 4 1\nTYPE F F F U F F U\nCOUNT 1 1 1 2 1 3 1\n"
    rows = f"1 2 3 0 0 {red} 7 8 9 0\nnan nan nan 0 0 0 1 1 1 0\n"
    (tmp_path / "scan.pcd").write_text(header + "WIDTH 1\nHEIGHT 2\nPOINTS 2\nDATA ascii\n" + rows)
    scene = coseg.read_scene(tmp_path / "scan.pcd")
    assert (scene.colors[0].tolist(), scene.valid.tolist()) == ([255, 0, 0], [True, False])
    back = write_back(scene, tmp_path / "out")
    assert_keeps_fields(back, scene)
    assert "\nCOUNT 1 1 1 2 1 3 1 1 1 1\n" in back.path.read_text()


def test_e57_scans_take_their_poses_and_invalid_points_stay_rows(tmp_path):
    scan = {
        "cartesianX": np.array([1.0, 5]),
        "cartesianY": np.array([2.0, 5]),
        "cartesianZ": np.array([3.0, 5]),
    }
    with pye57.E57(str(tmp_path / "scan.e57"), "w") as file:
        file.write_scan_raw(scan | {"intensity": np.array([0.25, 0.5], "f4")})
        file.write_scan_raw(
            scan | {"cartesianInvalidState": np.array([0, 2], "i1")},
            rotation=np.array([0.5**0.5, 0, 0, 0.5**0.5]),
            translation=np.array([10, 20, 30]),
        )
    scene = coseg.read_scene(tmp_path / "scan.e57")
    np.testing.assert_allclose(scene.coordinates(), [[1, 2, 3], [5, 5, 5], [8, 21, 33], [np.nan] * 3])
    assert scene.vectors("scan", "intensity").tolist() == [[0, 0.25], [0, 0.5], [1, 0], [1, 0]]
    assert write_back(scene, tmp_path / "out").path.read_bytes() == scene.path.read_bytes()
