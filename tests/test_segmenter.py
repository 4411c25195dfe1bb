import json
import subprocess
import sys

import numpy as np
import pytest

import coseg


def segment(segmenter, room, *examples):
    return segmenter.segment(room.encoded, segmenter.learn(examples))


def corner(room, count=3000):
    """A small scene, which is quick to encode."""
    return room.scene.take(np.argsort(room.scene.points[:, 0])[:count])


def test_a_few_dabs_find_the_class_here_and_in_another_room(segmenter, meeting_room, dining_room):
    support = segmenter.learn([(meeting_room.encoded, meeting_room.dabs(chair=1))])
    assert meeting_room.iou(segmenter.segment(meeting_room.encoded, support).labels == 1, "chair") > 0.7
    assert dining_room.iou(segmenter.segment(dining_room.encoded, support).labels == 1, "chair") > 0.5


def test_several_classes_keep_their_ids_whatever_their_order(segmenter, meeting_room, dining_room):
    first, second = (
        segment(segmenter, dining_room, (meeting_room.encoded, meeting_room.dabs(chair=a, floor=b, wall=c)))
        for a, b, c in [(3, 40, 70000), (70000, 3, 40)]
    )
    assert first.classes == (3, 40, 70000)
    assert dining_room.iou(first.labels == 40, "floor") > 0.8
    np.testing.assert_allclose(first.score(3), second.score(70000), atol=1e-3)
    np.testing.assert_allclose(sum(first.score(key) for key in (0, *first.classes)), 1, atol=1e-5)
    np.testing.assert_allclose(first.confidence[first.labels == 3], first.score(3)[first.labels == 3])


def test_paint_always_wins_even_where_it_makes_no_sense(segmenter, meeting_room):
    rng = np.random.default_rng(0)
    labels = meeting_room.dabs(chair=1)
    labels[rng.integers(len(labels), size=500)] = rng.integers(0, 3, 500)
    prediction = segment(segmenter, meeting_room, (meeting_room.encoded, labels)).with_thresholds(
        {1: 1, 2: 1}
    )
    np.testing.assert_array_equal(prediction.labels, labels.clip(0))
    assert (prediction.confidence[labels >= 0] == 1).all()
    assert labels[prediction.most_uncertain_row()] == -1


def test_a_lower_threshold_only_adds_rows(segmenter, meeting_room, dining_room):
    prediction = segment(segmenter, dining_room, (meeting_room.encoded, meeting_room.dabs(chair=1)))
    strict, loose = (prediction.with_thresholds({1: value}).labels == 1 for value in (0.9, 0.1))
    assert strict.sum() < (prediction.labels == 1).sum() < loose.sum()
    assert loose[strict].all()


def test_a_rejection_counts_against_its_own_class_alone(segmenter, meeting_room, dining_room):
    tables = dining_room.rows("table")
    painted = (meeting_room.encoded, meeting_room.dabs(chair=1, table=2))
    unpainted = np.full(len(tables), -1)
    not_chair = segment(segmenter, dining_room, painted, (dining_room.encoded, unpainted, {1: tables}))
    not_table = segment(segmenter, dining_room, painted, (dining_room.encoded, unpainted, {2: tables}))
    assert not (not_chair.labels[tables] == 1).any()
    assert (not_chair.labels[tables] == 2).mean() > 0.5
    assert not (not_table.labels[tables] == 2).any()


def test_a_class_is_found_in_a_scene_painted_only_for_another(segmenter, meeting_room, dining_room):
    examples = (
        (meeting_room.encoded, meeting_room.dabs(chair=1)),
        (dining_room.encoded, dining_room.dabs(table=2)),
    )
    assert dining_room.iou(segment(segmenter, dining_room, *examples).labels == 1, "chair") > 0.5
    assert meeting_room.iou(segment(segmenter, meeting_room, *examples).labels == 2, "table") > 0.5


def test_editing_the_labels_in_place_is_noticed(segmenter, meeting_room):
    labels = meeting_room.dabs(chair=1)
    earlier = segmenter.learn([(meeting_room.encoded, labels)])
    labels[:] = meeting_room.dabs(floor=1)
    assert (
        meeting_room.iou(
            segment(segmenter, meeting_room, (meeting_room.encoded, labels)).labels == 1, "floor"
        )
        > 0.7
    )
    assert meeting_room.iou(segmenter.segment(meeting_room.encoded, earlier).labels == 1, "chair") > 0.7


def test_a_connected_piece_stays_within_the_mask(meeting_room):
    chairs = meeting_room.rows("chair")
    row = np.flatnonzero(chairs)[0]
    piece = meeting_room.encoded.connected(chairs, row)
    assert piece[row]
    assert chairs[piece].all()
    assert 100 < piece.sum() < chairs.sum()


@pytest.mark.parametrize(
    ("value", "missing", "fault"), [(0, 0, "No class"), (1, 1, "one per row"), (0.5, 0, "whole")]
)
def test_unusable_labels_are_refused(segmenter, meeting_room, value, missing, fault):
    with pytest.raises(coseg.LabelError, match=fault):
        segmenter.learn([(meeting_room.encoded, np.full(len(meeting_room.scene) - missing, value))])


@pytest.mark.parametrize(
    "points",
    [
        np.zeros((1, 3)),
        np.ones((50, 3)),
        np.outer(np.arange(200) / 100, [1, 0, 0]),
        np.vstack([np.random.default_rng(0).random((500, 3)), [1e30, 0, 0], [np.nan, 0, 0], [0, np.inf, 0]]),
    ],
    ids=["one point", "coincident", "line", "strays"],
)
def test_odd_clouds_get_a_label_for_every_finite_row(segmenter, points):
    encoded = segmenter.encode(coseg.Scene.from_arrays(points))
    labels = np.full(len(points), -1)
    labels[0] = 1
    prediction = segmenter.segment(encoded, segmenter.learn([(encoded, labels)]))
    np.testing.assert_array_equal(prediction.labels >= 0, np.isfinite(points).all(axis=1))
    assert np.isfinite(prediction.confidence).all()


def test_scenes_with_and_without_colour_can_be_mixed(segmenter, meeting_room, dining_room):
    bare = segmenter.encode(coseg.Scene.from_arrays(dining_room.scene.points))
    support = segmenter.learn(
        [(meeting_room.encoded, meeting_room.dabs(chair=1)), (bare, dining_room.dabs(chair=1))]
    )
    assert dining_room.iou(segmenter.segment(bare, support).labels == 1, "chair") > 0.5


def test_a_coarse_mesh_is_seen_by_its_faces_and_labelled_on_its_vertices(tmp_path, segmenter):
    (tmp_path / "corner.off").write_text("OFF\n4 2 0\n0 0 0\n2 0 0\n0 2 0\n0 0 2\n3 0 1 2\n3 0 1 3\n")
    encoded = segmenter.encode(coseg.read_scene(tmp_path / "corner.off"))
    prediction = segmenter.segment(encoded, segmenter.learn([(encoded, np.array([-1, -1, 1, 0]))]))
    assert len(encoded.superpoints) >= 100
    assert prediction.labels[2:].tolist() == [1, 0]
    assert prediction.most_uncertain_row() in (0, 1)


def test_a_room_at_survey_coordinates_gets_the_same_labels(segmenter, meeting_room, dining_room):
    moved = coseg.Scene.from_arrays(
        dining_room.scene.points + np.array([5e5, 45e5, 300]), dining_room.scene.colors
    )
    support = segmenter.learn([(meeting_room.encoded, meeting_room.dabs(chair=1))])
    here, there = (
        segmenter.segment(e, support).labels for e in (dining_room.encoded, segmenter.encode(moved))
    )
    assert (here == there).mean() > 0.99


def test_a_draft_is_usable_and_leaves_no_trace(tmp_path, segmenter, dining_room):
    drafts, labels = [], dining_room.dabs(chair=1)
    full = segmenter.encode(dining_room.scene, draft=drafts.append)
    np.testing.assert_equal(full.to_arrays(), dining_room.encoded.to_arrays())
    (draft,) = drafts
    support = segmenter.learn([(draft, labels)])
    assert support.is_draft and not segmenter.learn([(full, labels)]).is_draft
    assert dining_room.iou(segmenter.segment(draft, support).labels == 1, "chair") > 0.6

    with pytest.raises(coseg.CosegError, match="Learn again"):
        segmenter.segment(full, support)
    with pytest.raises(coseg.CosegError, match="draft cannot be saved"):
        coseg.save_classes(tmp_path / "a.fspcs", segmenter, [(draft, labels)])
    coseg.EncodingCache(tmp_path).put(draft)
    assert not list(tmp_path.iterdir())


def test_the_cache_returns_what_was_encoded_and_survives_damage(tmp_path, meeting_room):
    scene, model = corner(meeting_room), coseg.Segmenter(cache=coseg.EncodingCache(tmp_path))
    fractions = []
    first = model.encode(scene, progress=lambda fraction, stage: fractions.append(fraction))
    assert len(fractions) > 4
    assert fractions == sorted(fractions)
    again = model.encode(scene, progress=lambda fraction, stage: fractions.append(stage))
    assert fractions[-2:] == [1, "Encoded"]
    np.testing.assert_equal(again.to_arrays(), first.to_arrays())

    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:1000])
    np.testing.assert_equal(model.encode(scene).to_arrays(), first.to_arrays())

    coseg.EncodingCache(tmp_path, max_bytes=len(stored.read_bytes()) + 10).put(
        coseg.EncodedScene.from_arrays(corner(meeting_room, 10), first.to_arrays(), first.encoder)
    )
    assert not model.is_cached(scene)
    assert len(list(tmp_path.iterdir())) == 1


def test_saved_classes_segment_like_the_paint_they_came_from(tmp_path, segmenter, meeting_room, dining_room):
    example = meeting_room.encoded, meeting_room.dabs(chair=5), {5: meeting_room.dabs(table=1) == 1}
    coseg.save_classes(
        tmp_path / "a.fspcs", segmenter, [example], names={5: "chaise é"}, colors={5: "#ff0000"}
    )
    saved = coseg.load_classes(tmp_path / "a.fspcs", segmenter)
    assert (saved.names, saved.colors) == ({5: "chaise é"}, {5: "#ff0000"})
    assert (tmp_path / "a.fspcs").stat().st_size < 2.5e6
    live, loaded = segment(segmenter, dining_room, example), segment(segmenter, dining_room, *saved.examples)
    assert (live.labels == loaded.labels).mean() > 0.99

    other = coseg.Segmenter(image_model="facebook/dinov2-small")
    support = other.learn(coseg.load_classes(tmp_path / "a.fspcs", other).examples)
    assert dining_room.iou(other.segment(other.encode(dining_room.scene), support).labels == 5, "chair") > 0.3
    with pytest.raises(coseg.CosegError, match="Encode it again"):
        other.segment(dining_room.encoded, support)


def test_files_from_a_later_version_or_of_another_kind_are_refused(tmp_path, segmenter, meeting_room):
    np.savez(tmp_path / "later.npz", about=json.dumps({"version": 99}))
    with pytest.raises(coseg.FileError, match="later fspcs"):
        coseg.load_classes(tmp_path / "later.npz", segmenter)
    with pytest.raises(coseg.FileError, match="not a file of saved classes"):
        coseg.load_classes(meeting_room.scene.path, segmenter)
    with pytest.raises(coseg.FileError, match="not fspcs weights"):
        coseg.Segmenter(meeting_room.scene.path)


def test_the_library_imports_neither_interface_nor_training_and_torch_only_on_demand():
    program = "import sys, coseg; print('torch' in sys.modules); coseg.load_classes; print(*sys.modules)"
    eager, *modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert eager == "False"
    assert "torch" in modules
    assert not {"gradio", "typer", "open3d", "fspcs_app", "fspcs_training"} & set(modules)


def test_chairs_painted_in_one_real_room_are_found_in_another(segmenter, shared_scans):
    def load(name):
        truth = np.load(shared_scans / "rooms" / f"{name}.truth.npz")
        encoded = segmenter.encode(coseg.read_scene(shared_scans / "rooms" / f"{name}.ply"))
        return encoded, truth["label"] == truth["names"].tolist().index("chair") + 1

    (painted, chairs), (other, wanted) = load("scene0005_00"), load("scene0470_00")
    found = segmenter.segment(other, segmenter.learn([(painted, chairs.astype(int))])).labels == 1
    # These chairs are of another make: their seats are found, and most of their backs are not.
    assert wanted[found].mean() > 0.8
    assert found[wanted].mean() > 0.3
