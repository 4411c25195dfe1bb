"""From datasets as they are released, or as a team keeps them, to blocks and episodes."""

import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_rooms import succeed, write_labelled

import coseg
from coseg.encoders.stratified.blocks import cut
from coseg.models.paper_network import Setting
from fspcs_app.commands.labelled import labelled_scenes
from fspcs_app.project import Project, classes, edits
from fspcs_app.project.records import Editor
from fspcs_training.datasets import scannet
from fspcs_training.segmentation.blocks import Blocks
from fspcs_training.segmentation.episodes import Sampler
from fspcs_training.segmentation.episodic import split_classes
from fspcs_training.segmentation.metrics import Overlaps
from fspcs_training.segmentation.pretraining import split_blocks


@given(st.lists(st.tuples(*[st.integers(0, 12)] * 3), min_size=1, max_size=30))
def test_columns_are_the_papers_with_both_borders_included(quarters):
    points = np.array(quarters) / 4
    points -= points.min(axis=0)
    counts = (np.ceil(points.max(axis=0) - 1).astype(int) + 1).clip(1)
    inside = [
        ((points[:, :2] >= c) & (points[:, :2] <= np.add(c, 1))).all(axis=1) for c in np.ndindex(*counts[:2])
    ]
    assert [sorted(rows) for rows in cut(points)] == [np.flatnonzero(m).tolist() for m in inside if m.any()]


def test_s3dis_is_read_past_its_known_damage(tmp_path):
    folder, rng = tmp_path / "S3DIS" / "Area_5" / "hallway_6" / "Annotations", np.random.default_rng(0)
    folder.mkdir(parents=True)

    def lines(count):
        return b"".join(b"%.3f %.3f %.3f 10 20 30\r\n" % tuple(point) for point in rng.random((count, 3)))

    damaged = b"0.5 0.5 0.5 185\x00187 182\n0.5 0.5 0.5 131 123 1\x1003\n0.5\x160 0.5 0.5 1 2 3\n"
    (folder / "ceiling_1.txt").write_bytes(lines(500) + damaged)
    (folder / "table_2.txt").write_bytes(b"\n" + lines(300))
    (folder / "wall_3.txt").write_bytes(b"\xef\xbb\xbf" + lines(100))
    shutil.copy(folder / "wall_3.txt", folder / "wall_3 (1).txt")
    (folder / "stairs_1.txt").write_bytes(lines(200))

    printed = succeed("prepare", "s3dis", tmp_path / "S3DIS", "--out", tmp_path / "data")
    for told in ("line 501 had a control byte", "line 502 is damaged", "1 more", "wall_3 (1).txt is a stray"):
        assert told in printed
    blocks = Blocks.open(tmp_path / "data")
    labels, counts = np.unique(blocks[0][:, 6], return_counts=True)
    found = {blocks.names.get(key): count for key, count in zip(labels, counts, strict=True)}
    assert found == {None: 200, "ceiling": 501, "wall": 100, "table": 300}
    assert [185, 187, 182] in blocks[0][:, 3:6].tolist()
    assert [blocks.names[key] for key, held in blocks.eligible.items() if held] == ["ceiling", "table"]
    assert (
        " ".join(blocks.names[key] for key in blocks.novel(0)) == "beam board bookcase ceiling chair column"
    )
    assert " ".join(blocks.names[key] for key in blocks.base(0)) == "floor wall window door table sofa"


def test_a_real_scannet_scene_gives_the_same_classes_with_and_without_a_label_table(tmp_path, shared_scans):
    source = shared_scans / "scannet_raw" / "scene0000_00"
    succeed("prepare", "scannet", source.parent, "--out", tmp_path / "data")
    blocks = Blocks.open(tmp_path / "data")
    assert (
        blocks.names[blocks.novel(0)[-1]] == "floor" and blocks.names[blocks.novel(1)[0]] == "otherfurniture"
    )
    floor = np.concatenate([block[block[:, 6] == 2] for block in map(blocks.__getitem__, blocks.eligible[2])])
    assert len(floor) > 3000 and np.percentile(floor[:, 2], 95) < 0.2

    scan = scannet.read_scan(source, None)
    groups = json.loads((source / "scene0000_00.aggregation.json").read_text())["segGroups"]
    rows = {
        g["label"]: np.bincount(scan.nyu40[scan.instance == i]).argmax()
        for i, g in enumerate(groups)
        if i in scan.instance
    }
    shutil.copytree(
        source, tmp_path / "v2" / "scans" / source.name, ignore=shutil.ignore_patterns("*.labels.ply")
    )
    table = "id\traw_category\tnyu40id\r\n" + "".join(f"0\t{word}\t{key}\r\n" for word, key in rows.items())
    (tmp_path / "v2" / "scannetv2-labels.combined.tsv").write_text(table, encoding="utf-8-sig")
    [by_table], [by_mesh] = scannet.scenes(tmp_path / "v2" / "scans"), scannet.scenes(source)
    assert len(by_mesh.scene) == (scan.instance >= 0).sum() < len(scan.points)
    assert (by_table.labels == by_mesh.labels).mean() > 0.99


def test_a_name_is_one_class_whatever_number_each_file_gives_it(tmp_path):
    points = np.random.default_rng(0).random((4, 3))
    write_labelled(tmp_path / "a.ply", points, None, [1, 2, 0, -1], {1: "chair", 2: "door"})
    write_labelled(tmp_path / "b.ply", points, None, [1, 2, 0, -1], {1: "Door", 2: "lamp"})
    first, second = labelled_scenes(tmp_path)
    assert (first.labels.tolist(), second.labels.tolist()) == ([1, 2, 0, -1], [2, 3, 0, -1])
    assert first.names | second.names == {1: "chair", 2: "door", 3: "lamp"}


def test_a_project_gives_its_finished_scenes_once_the_app_is_closed(tmp_path):
    me, rng = Editor("me", "tab", 2**40), np.random.default_rng(0)
    with closing(Project(tmp_path / "project")) as project:
        project.history.do(me, classes.add, "chair")
        for scene in (1, 2):
            write_labelled(tmp_path / f"{scene}.ply", rng.random((1200, 3)), None, np.full(1200, -1), {})
            project.catalog.add(tmp_path / f"{scene}.ply", units="m", up="z")
            project.history.do(me, edits.edit, scene, "paint", np.arange(200), np.ones(200, int))
        project.history.do(me, edits.set_done, 2, True)
        with pytest.raises(coseg.CosegError, match="Close the app"):
            list(labelled_scenes(tmp_path / "project"))
    succeed("prepare", "scenes", tmp_path / "project", "--out", tmp_path / "data")
    blocks = Blocks.open(tmp_path / "data")
    assert (blocks.scenes, blocks.names) == (["2.ply"], {1: "chair"})
    assert blocks[0][:, 6].tolist() == [1] * 200 + [0] * 1000


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        (["--fold", "red,pink"], "no class 'pink'"),
        (["--fold", "red", "--fold", "Red,blue"], "red is in two folds"),
        (["--block", "0.2"], "larger --block"),
    ],
)
def test_a_preparation_that_fails_says_why_and_leaves_nothing(tmp_path, toy_data, options, fault):
    with pytest.raises(coseg.CosegError, match=fault):
        succeed(
            "prepare", "scenes", toy_data.parent / "scenes" / "0.ply", "--out", tmp_path / "data", *options
        )
    assert not list(tmp_path.iterdir())
    with pytest.raises(coseg.FileError, match="not an empty folder"):
        succeed("prepare", "scenes", toy_data.parent / "scenes", "--out", toy_data)


def test_test_episodes_cover_every_choice_of_novel_classes_and_are_kept(toy_data):
    blocks = Blocks.open(toy_data)
    episodes = Sampler(blocks, Setting(fold=1, ways=2, shots=2)).test_episodes(3)
    assert len(episodes) == 3 * 15 and {key for e in episodes for key in e.classes} == set(blocks.novel(1))
    for episode in episodes:
        assert len({index for way in episode.blocks for index in way}) == 6
        for key, way in zip(episode.classes, episode.blocks, strict=True):
            assert all((blocks[index][:, 6] == key).mean() > 0.05 for index in way)
    kept = toy_data / "episodes" / "fold1-2way-2shot-3-v1.json"
    kept.write_text(json.dumps({"episodes": episodes[:1]}))
    assert Sampler(blocks, Setting(fold=1, ways=2, shots=2)).test_episodes(3) == episodes[:1]


def test_only_biased_sampling_looks_at_the_class(toy_data):
    blocks = Blocks.open(toy_data)
    key = blocks.novel(0)[0]

    def labels(sampling, target):
        sampler = Sampler(blocks, Setting(sampling=sampling, points=600))
        return sampler.sample(blocks.eligible[key][0], target, np.random.default_rng(0)).labels

    share = (blocks[blocks.eligible[key][0]][:, 6] == key).mean()
    assert np.array_equal(labels("uniform", key), labels("uniform", 0))
    assert (labels("biased", key) == key).mean() == pytest.approx(2 * share - share**2, abs=0.04)
    assert (labels("biased", key)[:50] != key).any()


def test_checkpoints_are_picked_on_base_classes_and_blocks_that_do_not_train(toy_data):
    blocks = Blocks.open(toy_data)
    targets, held = split_classes(Sampler(blocks, Setting()), 2)
    assert len(held) == 2 and sorted(targets + held) == blocks.base(0)
    assert not set(blocks.base(0)) & set(blocks.novel(0))
    assert split_blocks([list(range(20)), [18]]) == (list(range(19)), [19])


def test_miou_sums_points_over_episodes_and_leaves_out_the_background():
    overlaps = Overlaps()
    overlaps.add([7, 8], np.array([1, 1, 1, 2, 0, 0, -1]), np.array([1, 1, 1, 2, 0, 0, 1]))
    overlaps.add([7], np.array([1, 0]), np.array([0, 1]))
    assert (overlaps.iou(7), overlaps.mean([7, 8])) == pytest.approx((60, 80))
