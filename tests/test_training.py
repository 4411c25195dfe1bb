import numpy as np
import pytest
import torch

import coseg
from coseg.head.network import Head, HeadConfig
from coseg.models.default import DefaultWeights
from fspcs_training import loop
from fspcs_training.generator import KINDS
from fspcs_training.rooms import fit_projection, load_room, prepare_rooms

pytest.importorskip("open3d", reason="Open3D, the virtual scanner, cannot be imported", exc_type=ImportError)


@pytest.fixture(scope="module")
def encoded_rooms(tmp_path_factory):
    paths = prepare_rooms(tmp_path_factory.mktemp("rooms"), 2, workers=2)
    projection = fit_projection(paths, 64)
    return [load_room(path, projection) for path in paths], projection


def new_head():
    torch.manual_seed(0)
    return Head(HeadConfig(base_classes=len(KINDS), feature_width=64))


def test_a_short_training_gives_weights_that_favour_the_class(tmp_path, encoded_rooms, dining_room):
    rooms, projection = encoded_rooms
    head = loop.train(new_head(), rooms, steps=120, state=tmp_path / "state.pt")
    DefaultWeights(head, projection, "facebook/dinov2-base").save(tmp_path / "short.safetensors")
    model = coseg.Segmenter(tmp_path / "short.safetensors")
    encoded = model.encode(dining_room.scene)
    score = model.segment(encoded, model.learn([(encoded, dining_room.dabs(chair=1))])).score(1)
    # So short a run learns what is like the class, but not yet where to draw the line.
    chairs = dining_room.rows("chair")
    assert np.median(score[chairs]) > 5 * np.median(score[~chairs])


def test_a_stopped_run_goes_on_to_the_same_weights(tmp_path, encoded_rooms, monkeypatch):
    class StoppedHead(Head):
        def forward(self, *arguments, **options):
            if (tmp_path / "stopped.pt").exists():
                raise KeyboardInterrupt
            return super().forward(*arguments, **options)

    monkeypatch.setattr(loop, "_SAVE_EVERY", 3)
    rooms, stopped = encoded_rooms[0], StoppedHead(new_head().config)
    stopped.load_state_dict(new_head().state_dict())
    with pytest.raises(KeyboardInterrupt):
        loop.train(stopped, rooms, steps=6, state=tmp_path / "stopped.pt")
    resumed, unbroken = (
        loop.train(new_head(), rooms, steps=6, state=tmp_path / name) for name in ("stopped.pt", "new.pt")
    )
    for name, value in unbroken.state_dict().items():
        np.testing.assert_allclose(resumed.state_dict()[name], value, atol=1e-5)
