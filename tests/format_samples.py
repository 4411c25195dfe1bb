"""One small cloud in every format, written by other libraries than ours wherever there is one."""

import laspy
import numpy as np
import pye57
import pypcd4
import trimesh
from plyfile import PlyData, PlyElement

import coseg

COUNT = 60
_rng = np.random.default_rng(0)
# Sixty-fourths, which every number type and six decimals hold exactly.
POINTS = _rng.integers(-200, 200, (COUNT, 3)) / 64
COLORS = (_rng.integers(0, 200, (COUNT, 1)) + _rng.integers(0, 56, (COUNT, 3))).astype(np.uint8)
TRIANGLES = np.arange(COUNT).reshape(-1, 3)


def lines(separator=" ", prefix="", middle=()):
    rows = ([*point, *middle, *color] for point, color in zip(POINTS.tolist(), COLORS.tolist(), strict=True))
    return "".join(prefix + separator.join(map(str, row)) + "\n" for row in rows)


def las_data(point_format=3):
    header = laspy.LasHeader(point_format=point_format)
    header.scales, header.offsets = np.full(3, 1 / 64), np.zeros(3)
    las = laspy.LasData(header)
    las.x, las.y, las.z = POINTS.T
    las.red, las.green, las.blue = COLORS.T.astype(np.uint16) * 256
    return las


def _ply(path, text=False):
    vertices = coseg.Scene.from_arrays(POINTS, COLORS).fields
    faces = np.array([(corners,) for corners in TRIANGLES], [("vertex_indices", "i4", 3)])
    PlyData([PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")], text).write(path)


def _pcd(path, encoding):
    cloud = pypcd4.PointCloud.from_xyzrgb_points(np.c_[POINTS, pypcd4.PointCloud.encode_rgb(COLORS)])
    cloud.save(path, pypcd4.Encoding(encoding))


def _e57(path):
    names = ["cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue"]
    with pye57.E57(str(path), "w") as file:
        file.write_scan_raw(dict(zip(names, map(np.ascontiguousarray, [*POINTS.T, *COLORS.T]), strict=True)))


def _mesh(path, kind=None):
    trimesh.Trimesh(POINTS, TRIANGLES, vertex_colors=COLORS, process=False).export(path, kind)


def _pointcept(path):
    path.mkdir()
    np.save(path / "coord.npy", POINTS.astype("f4"))
    np.save(path / "color.npy", COLORS)


def _s3dis(path):
    (path / "Annotations").mkdir(parents=True)
    first, *rest = lines().splitlines(keepends=True)
    (path / "Annotations" / "chair_1.txt").write_text(first)
    (path / "Annotations" / "stairs_1.txt").write_text("".join(rest))


def _faces(prefix, first):
    return "".join(f"{prefix} {a} {b} {c}\n" for a, b, c in TRIANGLES + first)


PTX_HEADER = "0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"
WRITERS = {
    "binary.ply": _ply,
    "text.ply": lambda path: _ply(path, text=True),
    "a.las": lambda path: las_data().write(path),
    "a.laz": lambda path: las_data(7).write(path),
    "binary.pcd": lambda path: _pcd(path, "binary"),
    "compressed.pcd": lambda path: _pcd(path, "binary_compressed"),
    "text.pcd": lambda path: path.write_text(
        f"FIELDS x y z r g b\nSIZE 4 4 4 1 1 1\nTYPE F F F U U U\nPOINTS {COUNT}\nDATA ascii\n" + lines()
    ),
    "a.e57": _e57,
    "a.xyz": lambda path: path.write_text(lines()),
    "a.csv": lambda path: path.write_text("x,y,z,r,g,b\n" + lines(",")),
    "a.pts": lambda path: path.write_text(f"{COUNT}\n" + lines(middle=[-900])),
    "a.ptx": lambda path: path.write_text(f"{COUNT // 2}\n2\n{PTX_HEADER}" + lines(middle=[0.5])),
    "a.npy": lambda path: np.save(path, np.c_[POINTS, COLORS]),
    "a.npz": lambda path: np.savez_compressed(path, points=POINTS, colors=COLORS, pose=np.eye(4)),
    "a.bin": lambda path: np.c_[POINTS, COLORS[:, 0] / 255].astype("<f4").tofile(path),
    "a.obj": lambda path: path.write_text(lines(prefix="v ") + _faces("f", 1)),
    "a.off": lambda path: path.write_text(f"COFF\n{COUNT} {len(TRIANGLES)} 0\n" + lines() + _faces(3, 0)),
    "a.glb": _mesh,
    "binary.stl": _mesh,
    "text.stl": lambda path: _mesh(path, "stl_ascii"),
    "pointcept": _pointcept,
    "s3dis": _s3dis,
}


def sample(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    WRITERS[name](folder / name)
    return folder / name


def labelling(scene, source=coseg.Source.PAINTED):
    """Arguments for `write_scene` with every kind of label."""
    labels = np.resize([1, -1, 0, 300], len(scene))
    return {
        "labels": labels,
        "confidence": np.resize([0.25, 0, 1, 1], len(scene)),
        "sources": np.where(labels >= 0, source, coseg.Source.NONE),
        "names": {1: '=a "chair"\nDATA ascii', 300: "椅子"},
    }


def write_back(scene, folder):
    """The scene's labelled copy, reopened."""
    coseg.write_scene(folder / scene.path.name, scene, **labelling(scene))
    return coseg.read_scene(folder / scene.path.name)


def assert_keeps_fields(back, scene):
    assert back.content_hash == scene.content_hash
    for name, values in scene.columns.items():
        np.testing.assert_array_equal(back.fields[name], values, err_msg=name)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
