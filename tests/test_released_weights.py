"""A small, untrained file of version 1, beside the scores that release 0.1.0 gave with it."""

from pathlib import Path

import numpy as np

import coseg
from coseg.encoders import Superpoints

WEIGHTS = Path(__file__).parent / "released" / "weights_1.safetensors"


def test_version_1_gives_the_scores_that_it_gave():
    model, stored = coseg.Segmenter(WEIGHTS, device="cpu"), dict(np.load(WEIGHTS.with_suffix(".npz")))
    rows, labels, *expected = map(stored.pop, ["superpoint_of_row", "labels", "here", "elsewhere"])
    graph = Superpoints(
        **stored | {"regions": stored["regions"][[0, 1, 2, 1, 2]]},
        kinds=np.ones((len(rows), 1), "f4"),
        object_features=stored["features"],
        centres=stored["positions"],
        bonds=stored["seams"][..., -1].copy(),
    )
    scenes = [
        coseg.EncodedScene(coseg.Scene.from_arrays(graph.positions + shift), graph, rows, model.encoder)
        for shift in (0, 1)
    ]
    support = model.learn([(scenes[0], labels)])
    np.testing.assert_allclose(
        [model.segment(s, support).superpoint_scores for s in scenes], expected, atol=1e-4
    )


def test_version_1_encodes_without_a_context_network(meeting_room):
    corner = meeting_room.scene.take(np.argsort(meeting_room.scene.points[:, 0])[:2000])
    model = coseg.Segmenter(WEIGHTS)
    encoded = model.encode(corner)
    prediction = model.segment(encoded, model.learn([(encoded, np.where(np.arange(2000) < 20, 1, -1))]))
    np.testing.assert_array_equal(encoded.superpoints.object_features, encoded.superpoints.features)
    assert np.isfinite(prediction.confidence).all()
