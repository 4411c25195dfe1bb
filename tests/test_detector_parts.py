"""The detector's parts against the paper's description, on inputs small enough to follow by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from detector_samples import tiny_detector, toy_room
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN
from torch.nn.functional import normalize, one_hot

from coseg.detector import NetworkConfig, rooms
from coseg.detector.backbone import Seeds
from coseg.detector.bank import PrototypeBank
from coseg.detector.coding import BoxCoder
from coseg.detector.heads import Verdicts
from coseg.detector.network import Network, Proposals
from coseg.detector.primitives import dbscan
from coseg.detector.prototypes import class_tokens, object_features
from coseg.detector.selection import Candidates, select
from coseg.detector.voting import VoteModule
from fspcs_training import settings
from fspcs_training.detection.episodes import EpisodicLoss, draw_episodes
from fspcs_training.detection.losses import detection_losses
from fspcs_training.detection.scenes import Batch


def updated_bank(features, classes, assignment="hard"):
    """Three prototypes along the axes, after one step that goes half way."""
    bank = PrototypeBank(3, 3, assignment=assignment, momentum=0.5)
    bank.prototypes = torch.eye(3)
    bank.update(torch.tensor(features).float(), torch.tensor(classes))
    return bank.prototypes


def unit(*rows):
    return normalize(torch.tensor(rows).float())


def test_a_seed_takes_the_best_prototype_that_has_room():
    # Two foreground seeds give a capacity of one, so the second has to take its second choice.
    bank = updated_bank([[[4, 3, 0], [0, 1, 9], [8, 6, 0]]], [[0, -1, 0]])
    torch.testing.assert_close(bank, unit([1.8, 0.6, 0], [0.8, 1.6, 0], [0, 0, 1]))


def test_capacity_is_for_each_scene_and_the_mean_is_over_the_batch():
    bank = updated_bank([[[3, 1, 0]], [[1, 0, 0]], [[4, 5, 0]], [[4, 0, 0]]], [[0], [1], [-1], [2]])
    torch.testing.assert_close(bank[0], normalize(unit([8, 1, 0]) + unit([1, 0, 0]))[0])
    torch.testing.assert_close(bank[1:], torch.eye(3)[1:])


def test_only_the_first_ten_seeds_of_a_class_count():
    seeds = [[[1, 0, 0]] * 5 + [[0, 1, 0]] * 5 + [[0, 3, 4]] * 5]
    torch.testing.assert_close(updated_bank(seeds, [[0] * 15]), torch.eye(3))
    torch.testing.assert_close(updated_bank(seeds, [[0] * 14 + [1]])[2:], unit([0, 0.6, 1.8]))


def test_soft_assignment_moves_every_prototype_and_a_frozen_bank_none():
    seeds, classes = [[[4, 3, 0]]], [[0]]
    expected = unit([1.8, 0.6, 0], [0.8, 1.6, 0], [0.8, 0.6, 1])
    torch.testing.assert_close(updated_bank(seeds, classes, "soft"), expected)
    torch.testing.assert_close(updated_bank(seeds, classes, "frozen"), torch.eye(3))


def test_the_bank_steers_votes_but_their_features_start_from_the_unrefined_seeds():
    torch.manual_seed(0)
    voting = VoteModule(8, PrototypeBank(5, 8, assignment="hard", momentum=0.9)).eval()
    positions, features = torch.rand(2, 6, 3), torch.rand(2, 6, 8)
    before = voting(positions, features)[0]
    voting.bank.prototypes = -3 * voting.bank.prototypes
    assert not torch.allclose(voting(positions, features)[0], before, atol=1e-4)
    for parameter in voting.layers[-1].parameters():
        parameter.data.zero_()
    torch.testing.assert_close(voting(positions, features), (positions, normalize(features, dim=-1)))


def test_an_object_is_the_maximum_over_the_first_grouping_of_each_of_its_seeds():
    grouped = torch.tensor([[[1.0, 5], [2, 0], [9, 9]], [[7, 7], [3, 4], [8, 8]]])
    seeds = torch.tensor([[0, 1, 0], [2, 3, 1]])
    objects, features = object_features(grouped, seeds, torch.tensor([4, 4, -1, 2, 6]))
    assert (objects.tolist(), features.tolist()) == ([2, 4], [[3, 4], [2, 5]])


def test_tokens_are_the_mean_and_the_shots_repeated_up_to_k():
    features, preference = torch.tensor([[3.0, 0], [0, 4], [1, 1]]), torch.tensor([[[2.0, 1, 0], [0, 0, 0]]])
    three = class_tokens(features, preference, 3)
    assert three.present.tolist() == [[True, False]]
    torch.testing.assert_close(three.tokens[0, 0], unit([6, 4], [1, 0], [0, 1], [1, 0]))
    torch.testing.assert_close(class_tokens(features, preference, 1).tokens[0, 0], unit([1, 0]))


@given(
    st.lists(st.lists(st.integers(-1, 4), min_size=3, max_size=3), min_size=2, max_size=4), st.integers(1, 6)
)
def test_episodes_show_a_scene_its_own_classes_through_other_scenes(rows, ways):
    classes = torch.tensor(rows)
    objects = (classes.flatten() >= 0).nonzero()[:, 0]
    drawn = draw_episodes(classes, objects, torch.eye(classes.numel())[objects], 5, ways, 2)
    everywhere = set(classes.flatten().tolist()) - {-1}
    for scene, row in enumerate(rows):
        own, shown = set(row) - {-1}, set(drawn.present[scene].nonzero()[:, 0].tolist())
        assert len(shown) == min(ways, len(everywhere))
        assert own <= shown or shown <= own
        for key in shown:
            elsewhere = any(key in other for index, other in enumerate(rows) if index != scene)
            for shot in drawn.tokens[scene, key, 1:].argmax(dim=-1).tolist():
                assert classes.flatten()[shot] == key
                assert (shot // 3 != scene) == elsewhere


@given(st.floats(-10, 10), st.integers(0, 1))
def test_a_box_survives_its_code(yaw, key):
    coder, size = BoxCoder(2, 12), torch.tensor([2.0, 0.5, 1])
    coder.templates[1] = torch.tensor([0.5, 1, 3])
    heading, turn = coder.heading(torch.tensor(yaw))
    stretch = coder.size_residual(size, torch.tensor(key))
    headings, templates = one_hot(heading, 12), one_hot(torch.tensor(key), 2)
    numbers = [torch.ones(3), headings, headings * turn, templates, (templates[:, None] * stretch).flatten()]
    box = coder.decode(coder.split(torch.cat(numbers)), torch.tensor([1.0, 2, 3]))
    assert abs(turn) <= 1
    assert box[:6].tolist() == pytest.approx([2, 3, 4, 2, 0.5, 1])
    assert math.remainder(box[6] - yaw, math.tau) == pytest.approx(0, abs=1e-5)


def test_losses_worked_out_on_paper():
    boxes = torch.tensor([[[0.0, 0, 0, 1.5, 1, 3, 0], [5, 0, 0, 1, 1, 1, 0], [0] * 7]])
    owners = torch.tensor([[[0, -1, -1], [0, 1, -1], [-1, -1, -1]]])
    batch = Batch(torch.zeros(1, 3, 3), owners, boxes, torch.tensor([[1, 0, -1]]))
    votes = torch.tensor([[[0.1, 0.2, 0], [4.5, 0, 0], [9, 9, 9]]])
    centres = torch.tensor([[[0.2, 0, 0], [0.5, 0, 0], [3, 0, 0]]])  # positive, ignored, negative
    proposals = Proposals(Seeds(None, None, torch.arange(3)[None]), votes, centres, None, None, None)
    verdicts = Verdicts(None, torch.zeros(1, 3, 2), torch.zeros(1, 3, 2), torch.zeros(1, 3, 13))
    losses, coin = detection_losses(proposals, verdicts, batch, BoxCoder(2, 1)), math.log(2)
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "vote": 10 * (0.3 + 0.5) / 2,
            "objectness": 5 * (0.8 + 0.2) * coin / 2,
            "centre": 10 * 0.2**2 + 10 * (0.2**2 + 2**2) / 2,
            "heading": 0,
            "size": coin + 10 / 3 * (0.5**2 / 2 + 0 + (2 - 0.5)),
            "class": coin,
        }
    )
    # Meta VoteNet was asked about class 0 alone: it must say no, and it has no box to learn from.
    logits = torch.tensor([math.log(3), -math.inf]).expand(1, 3, 2)
    meta = replace(verdicts, logits=logits, boxes=torch.zeros(1, 3, 2, 13))
    losses = detection_losses(proposals, meta, batch, BoxCoder(2, 1))
    assert (losses["class"].item(), losses["size"].item()) == pytest.approx((math.log(4), 0))


@pytest.mark.parametrize("method", ["prototypical", "meta", "votenet"])
@pytest.mark.parametrize("classes", [(0, 1, 2), ()])
def test_a_step_reaches_every_weight_and_survives_a_batch_without_objects(method, classes):
    network, rng = tiny_detector(f"network.method={method}").network.train(), np.random.default_rng(0)
    batch = Batch.of([toy_room(seed, classes).sampled(512, rng) for seed in range(4)])
    with torch.autocast("cpu"):
        loss = sum(EpisodicLoss(network, 3)(batch, 0).values())
    loss.backward()
    assert all(value.isfinite().all() for value in [loss, *network.buffers()])
    for name, parameter in network.named_parameters():
        assert parameter.grad.isfinite().all(), name
        assert parameter.grad.any() or not classes, name


def test_the_head_reads_the_tokens_of_the_episode_and_no_others():
    head, features = tiny_detector().network.head, torch.rand(1, 5, 32)
    given_tokens = class_tokens(torch.rand(3, 32), torch.eye(3)[None] * torch.tensor([1, 1, 0]), 1)
    logits = []
    for changed in (None, 2, 0):
        tokens = given_tokens.tokens + torch.tensor([key == changed for key in range(3)])[:, None, None]
        logits.append(head(features, replace(given_tokens, tokens=tokens)).logits)
    assert torch.equal(logits[0], logits[1])
    assert not torch.allclose(logits[0], logits[2])


def test_the_full_network_has_the_papers_shapes():
    network = Network(NetworkConfig.model_validate(settings.load("fs-sunrgbd")["network"]), 10).eval()
    with torch.no_grad():
        proposals = network.propose(torch.rand(1, 20_000, 3) * torch.tensor([5, 5, 2]))
        verdicts = network.head(proposals.features, class_tokens(torch.rand(4, 128), torch.rand(1, 10, 4), 3))
    assert network.voting.bank.prototypes.shape == (120, 256)
    assert proposals.seeds.features.shape == (1, 1024, 256)
    assert proposals.grouped.shape == (256, 16, 128)
    assert verdicts.boxes.shape == (1, 256, 3 + 2 * 12 + 4 * 10)
    assert torch.equal(proposals.centres, proposals.votes[:, :256])


def test_selection():
    points = np.array([[0.3, 0, 0]] * 6 + [[10, 0, 0]] * 5 + [[20, 0, 0]] * 6 + [[1, 0, 0]] * 6)
    rows = [  # x of a unit cube, objectness, class
        (0.5, 0.8, 0),  # IoU 1/3 with the next, which is surer
        (0, 0.9, 0),
        (0.7, 0.7, 0),  # IoU 0.18 with the survivor; the one that it overlaps more is gone
        (0, 0.6, 1),  # another class
        (10, 0.99, 0),  # five points
        (20, 0.05, 0),
    ]
    x, objectness, classes = np.array(rows).T
    boxes = np.column_stack([x, np.zeros((6, 2)), np.ones((6, 3)), np.zeros(6)])
    kept = select(Candidates(boxes, objectness, 0.25 + 0.5 * np.eye(2)[classes.astype(int)]), points)
    assert kept.scores == pytest.approx(np.array([[0.675, 0.225], [0.525, 0.175], [0.15, 0.45]]))


@given(st.integers(0, 99), st.floats(1, 40), st.booleans())
def test_each_point_is_answered_for_by_one_piece_that_holds_its_surroundings(seed, width, stray):
    points = (np.random.default_rng(seed).random((60, 3)) * (width, 9, 2)).astype(np.float32)
    points[0] += 1e9 * stray
    answers = np.zeros(60, int)
    for rows, bounds in rooms.cut(points, 8):
        assert np.ptp(points[rows, :2], axis=0).max() <= 8
        own = rooms.Piece(points, np.zeros(3), 0, bounds).answers_for(points)
        near = (abs(points[own, None] - points)[..., :2] < 1.99).all(axis=-1).any(axis=0)
        assert set(np.flatnonzero(near)) <= set(rows)
        answers += own
    assert (answers == 1).all()


@pytest.mark.parametrize(("degrees", "expected"), [(0, 0), (17, 17), (60, -30), (-100, -10)])
def test_wall_angle(degrees, expected):
    found = rooms.wall_angle(rooms.turned(toy_room(0).points, np.radians(degrees)))
    assert np.degrees(found) == pytest.approx(expected, abs=1.01)


@given(st.integers(0, 99), st.integers(1, 80), st.integers(1, 6))
def test_dbscan_agrees_with_scikit_learn(seed, count, fewest):
    points = np.random.default_rng(seed).random((count, 3))
    ours, theirs = dbscan(points, 0.22, fewest), DBSCAN(0.22, min_samples=fewest).fit(points)
    core = theirs.core_sample_indices_  # a border point may go to either of two clusters
    assert np.array_equal(ours[core], theirs.labels_[core])
    assert np.array_equal(ours < 0, theirs.labels_ < 0)
