"""Training the default weights from nothing, and adapting them to a team's scenes."""

import itertools
from functools import partial

import numpy as np
import pytest
import torch
from toy_rooms import write_labelled

import coseg
from coseg.head.network import Head, HeadConfig
from fspcs_training.default import loop
from fspcs_training.default.episodes import head_losses
from fspcs_training.default.finetuning import as_room


def test_a_short_training_from_nothing_gives_weights_that_favour_the_class(tmp_path, dining_room):
    pytest.importorskip("open3d", reason="Open3D cannot be imported", exc_type=ImportError)
    from fspcs_training.default.recipe import make_weights

    list(make_weights(tmp_path, tmp_path / "short.safetensors", rooms=2, steps=10, episodes=50))
    model = coseg.Segmenter(tmp_path / "short.safetensors")
    middle = np.argsort(np.abs(dining_room.scene.points[:, :2]).max(axis=1))[:30_000]
    encoded = model.encode(dining_room.scene.take(middle))
    score = model.segment(encoded, model.learn([(encoded, dining_room.dabs(chair=1)[middle])])).score(1)
    # So short a run learns what is like the class, but not yet where to draw the line.
    chairs = dining_room.rows("chair")[middle]
    assert np.median(score[chairs]) > np.quantile(score[~chairs], 0.75)


def test_a_stopped_run_goes_on_to_the_same_weights(tmp_path, dining_room, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_EVERY", 2)
    rooms = [as_room(dining_room.encoded, dining_room.rows("chair").astype(int), [1])]

    def run(name, stretches=None):
        torch.manual_seed(0)
        head = Head(HeadConfig(base_classes=1, width=16, layers=1))
        lines = loop.train(
            head, head_losses(head, rooms, [[1]], 1), steps=4, rate=1e-2, state=tmp_path / name
        )
        return len(list(itertools.islice(lines, stretches))), head.state_dict()

    run("stopped", 1)
    (rest, resumed), (whole, unbroken) = run("stopped"), run("new")
    assert (rest, whole) == (1, 2)
    torch.testing.assert_close(resumed, unbroken, atol=1e-5, rtol=0)


@pytest.fixture
def team(tmp_path, monkeypatch, meeting_room, dining_room):
    """Three labelled scenes whose encodings the command finds ready. "Low" is the lower half of a chair."""
    cache = coseg.EncodingCache(tmp_path / "cache")
    real = coseg.Segmenter
    monkeypatch.setattr(
        coseg, "Segmenter", lambda *given, **options: real(*given, **options | {"cache": cache})
    )
    for name, room in zip("abc", (meeting_room, dining_room, meeting_room), strict=True):
        labels = np.select([room.rows("chair"), room.rows("table")], [7, 3])
        labels[::9] = -1
        write_labelled(
            tmp_path / "done" / f"{name}.ply",
            room.scene.points,
            room.scene.colors,
            labels,
            {7: "chair", 3: "table"},
        )
        scene = coseg.read_scene(tmp_path / "done" / f"{name}.ply")
        cache.put(coseg.EncodedScene.from_arrays(scene, room.encoded.to_arrays(), room.encoded.encoder))


def test_finetuning_reports_on_a_held_out_scene_and_writes_weights(fspcs, team, tmp_path, segmenter):
    finetune = partial(fspcs, "finetune", "done", "--steps", 8, "--out")
    status, said, _ = finetune("ours.safetensors")
    assert status == 0 and "trained on 2 scenes. Held out: c.ply." in said
    (row,) = [line.split()[1:] for line in said.splitlines() if line.startswith("chair")]
    assert len(row) == 4 and min(map(float, row)) > 40
    ours = coseg.Segmenter("ours.safetensors").model
    assert ours.weights.context.config.kinds == segmenter.model.weights.context.config.kinds + 2
    assert not torch.equal(ours.head.project[0].weight, segmenter.model.head.project[0].weight)

    assert finetune("ours.safetensors")[::2] == (
        1,
        "fspcs: ours.safetensors: already exists. Give --out a new file.\n",
    )
    (tmp_path / "done" / "a.ply").unlink()
    status, _, complaint = finetune("few.safetensors")
    assert status == 1 and "needs 3 scenes" in complaint and not (tmp_path / "few.safetensors").exists()
