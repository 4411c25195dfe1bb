"""The detector's datasets. SUN RGB-D is written here in its release's layout; the ScanNet scan is real."""

import numpy as np
import pytest
from detector_samples import TOYS, tiny_recipe, toy_room
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

from coseg import CosegError, FileError
from coseg.objects import box_contains, box_iou, fit_box
from fspcs_training import settings
from fspcs_training.datasets.scannet import read_scan
from fspcs_training.detection import generated, scannet, sunrgbd
from fspcs_training.detection.dataset import Batches, Dataset, long_tail, training_labels, write_dataset
from fspcs_training.detection.recipe import Augmentation, Recipe
from fspcs_training.detection.scenes import BoxScene


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    """16 crates, 8 pillars and 8 lockers."""
    folder = tmp_path_factory.mktemp("toys")
    write_dataset(folder, TOYS, ((str(seed), False, toy_room(seed, (0, 1, 2, 0))) for seed in range(8)))
    return Dataset.open(folder)


def test_a_real_scannet_scan(shared_scans, tmp_path):
    root, listing = shared_scans / "scannet_raw", tmp_path / "val.txt"
    listing.write_bytes(b"\xef\xbb\xbfscene0000_00\r\n")
    assert "0 training and 1 validation" in scannet.prepare(root, listing, tmp_path / "data")
    scene = BoxScene.load(Dataset.open(tmp_path / "data").validation[0])
    sizes = {
        scannet.BENCHMARK.names[key]: box[3:6] for key, box in zip(scene.classes, scene.boxes, strict=True)
    }
    assert {"bed", "sofa", "toilet", "refrigerator", "sink"} <= set(sizes)
    assert 1.5 < sizes["refrigerator"][2] < 2.1
    assert sizes["toilet"].max() < 1
    # Aligned: the room's least box lies along the axes, which it does not in the file.
    assert abs(np.sin(2 * fit_box(scene.points)[6])) < 0.1
    assert abs(np.sin(2 * fit_box(read_scan(root / "scene0000_00", None).points)[6])) > 0.4

    listing.write_text("scene0011_00\n")
    with pytest.raises(FileError, match="names scene0011_00"):
        scannet.prepare(root, listing, tmp_path / "other")


def structures(rows):
    array = np.zeros((1, len(rows)), [(name, object) for name in rows[0]])
    array[0] = [tuple(row.values()) for row in rows]
    return array


@pytest.fixture
def sun(tmp_path):
    """Three views of a wall 2 m away, with several boxes, one and none. The camera looks down a little."""
    tilt = np.array([[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]])
    basis = np.array([[0, 0, 1], [-0.6, 0.8, 0], [0.8, 0.6, 0]])
    shape = {
        "basis": basis,
        "coeffs": [0.3, 0.2, 0.5],
        "centroid": [0, 1.6, -1.2],
        "orientation": [0.8, 0.6, 0],
    }
    boxes = [shape | {"classname": name} for name in ("night_stand", "lamp", "bed")]
    depth = np.full((40, 60), 2000 << 3, np.uint16)
    depth[0, :2] = 0, (9000 << 3) % 2**16 + 1  # no reading; 9 m, whose top bit has gone round
    records = []
    for number, truth in enumerate([structures(boxes), structures(boxes[2:]), np.zeros((0, 0))]):
        sequence = f"SUNRGBD/kv1/NYUdata/NYU{number:04}"
        (tmp_path / sequence / "depth").mkdir(parents=True)
        Image.fromarray(depth).save(tmp_path / sequence / "depth" / "a.png")
        camera = {"K": np.array([[50.0, 0, 30], [0, 50, 20], [0, 0, 1]]), "Rtilt": tilt}
        records.append({"sequenceName": sequence, "depthname": "a.png", "groundtruth3DBB": truth, **camera})
    savemat(tmp_path / "SUNRGBDMeta3DBB_v2.mat", {"SUNRGBDMeta": structures(records)})
    (tmp_path / "SUNRGBDtoolbox/traintestSUNRGBD").mkdir(parents=True)
    held_out = np.array([["/n/fs/sun3d/data/SUNRGBD/kv1/NYUdata/NYU0001/"]], object)
    savemat(tmp_path / "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat", {"alltest": held_out})
    return tmp_path


def test_sun_rgbd(sun):
    sunrgbd.prepare(sun, sun / "data")
    dataset = Dataset.open(sun / "data")
    several, none, one = map(BoxScene.load, [*dataset.training, *dataset.validation])
    assert [scene.classes.tolist() for scene in (several, one, none)] == [[7, 0], [0], []]
    assert one.boxes[0, [0, 1, 3, 4, 5, 6]] == pytest.approx([0, 1.6, 1, 0.4, 0.6, np.arctan2(0.6, 0.8)])
    # The pixel at the principal point sees the box's centre, and the far one is cut to 8 m.
    offsets = one.points - one.boxes[0, :3]
    assert np.linalg.norm(offsets, axis=1).min() < 1e-5
    assert np.sort(offsets @ [0, 0.8, -0.6]) == pytest.approx([0] * 2398 + [6], abs=1e-5)
    inside = box_contains(one.boxes[0], one.points)
    assert 50 < inside.sum() < 1000
    assert np.array_equal(several.owners, np.where(inside[:, None], [0, 1, -1], -1))


@pytest.mark.parametrize(
    "damaged",
    [
        "SUNRGBDMeta3DBB_v2.mat",
        "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat",
        "SUNRGBD/kv1/NYUdata/NYU0002/depth/a.png",
    ],
)
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_cut_off_file_is_named_and_leaves_no_half_dataset(sun, damaged, share):
    whole = (sun / damaged).read_bytes()
    (sun / damaged).write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(FileError, match=damaged):
        sunrgbd.prepare(sun, sun / "data")
    assert not (sun / "data").exists()


def test_generated_rooms_have_their_furniture_along_the_axes(tmp_path):
    pytest.importorskip("open3d")
    generated.prepare(tmp_path, 1, 0)
    scene = BoxScene.load(Dataset.open(tmp_path).training[0])
    bed = scene.classes.tolist().index(generated.BENCHMARK.names.index("bed"))
    assert box_iou(scene.boxes[[bed]], fit_box(scene.points[scene.owners[:, 0] == bed])[None]) > 0.85


@pytest.mark.parametrize(
    ("name", "benchmark", "drops"),
    [("fs-scannet", scannet.BENCHMARK, [24]), ("fs-sunrgbd", sunrgbd.BENCHMARK, [24, 32])],
)
def test_ready_configurations_fit_their_benchmarks(name, benchmark, drops):
    recipe = Recipe.model_validate(settings.load(name))
    assert all(len(set(fold) & set(benchmark.names)) == recipe.ways for fold in benchmark.folds)
    assert (recipe.network.heading_bins > 1) == benchmark.oriented
    rates = [recipe.schedule.rate(epoch, 1) for epoch in range(recipe.schedule.epochs)]
    assert (np.flatnonzero(np.diff(rates)) + 1).tolist() == drops


@given(st.integers(0, 999))
def test_augmentation_keeps_points_and_oriented_boxes_together(seed):
    rng = np.random.default_rng(seed)
    boxes = np.column_stack([rng.random((3, 3)), 0.3 + rng.random((3, 3)), rng.uniform(-3, 3, 3)])
    scene = BoxScene.from_boxes(rng.random((50, 3)), boxes, np.arange(3))
    moved = scene.augmented(Augmentation(flips=(0, 1), degrees=30, scaling=0.15), rng)
    assert not np.allclose(moved.points, scene.points)
    assert np.array_equal(box_contains(moved.boxes, moved.points), box_contains(scene.boxes, scene.points))


def test_axis_aligned_boxes_stay_the_extents_of_their_objects():
    scene = toy_room(0).augmented(Augmentation(flips=(0,), degrees=40, scaling=0.1), np.random.default_rng(0))
    for index, box in enumerate(scene.boxes):
        own = scene.points[scene.owners[:, 0] == index]
        assert box == pytest.approx([*(own.min(axis=0) + own.max(axis=0)) / 2, *np.ptp(own, axis=0), 0])


def test_an_unlabelled_box_hands_its_points_to_the_next_that_holds_them():
    boxes = np.array([[0, 0, 0, 1, 1, 1, 0], [0.5, 0, 0, 1, 1, 1, 0]])
    scene = BoxScene.from_boxes(np.array([[-0.2, 0, 0], [0.2, 0, 0], [0.8, 0, 0]]), boxes, np.array([4, 5]))
    left = scene.labelling(np.array([False, True]))
    assert (left.owners[:, :2].tolist(), left.classes.tolist()) == ([[-1, -1], [0, -1], [0, -1]], [5])


def test_training_sees_k_boxes_of_a_novel_class_and_all_the_others(toys):
    recipe = tiny_recipe("repeats=1")
    labels = training_labels(toys, recipe)
    batches = Batches(labels, np.arange(8), recipe)
    seen = np.concatenate(
        [batches(np.random.default_rng(0), 0, i).classes.ravel() for i in range(len(batches))]
    )
    assert np.bincount(seen[seen >= 0]).tolist() == [16, 8, 3]
    assert set(training_labels(toys, tiny_recipe("network.shots=1")).scenes_with([2])) < set(
        labels.scenes_with([2])
    )
    assert not np.array_equal(training_labels(toys, tiny_recipe("label_seed=1")).kept, labels.kept)
    with pytest.raises(CosegError, match="8 of the novel class locker, not 9"):
        training_labels(toys, tiny_recipe("network.shots=9"))


def test_the_long_tail(toys):
    assert long_tail(np.array([500, 1000, 0, 100]), 25).tolist() == [100, 1000, 0, 4]
    assert long_tail(np.array([9, 3]), 50).tolist() == [9, 1]
    assert training_labels(toys, tiny_recipe("few_shot=false")).counts(3).tolist() == [16, 8, 8]
    assert training_labels(toys, tiny_recipe("few_shot=false", "imbalance=4")).counts(3).tolist() == [
        16,
        4,
        2,
    ]
