"""The paper's network against its description."""

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import coseg
from coseg.checkpoint import Checkpoint, configuration_of, open_checkpoint
from coseg.encoders.stratified.blocks import to_batch
from coseg.head.baselines import LabelPropagation, MeanPrototype
from coseg.head.paper import CorrelationHead, FewShotHead, PaperHeadConfig, Region
from coseg.models.paper_network import PaperNetwork, Setting
from coseg.pointops.batched import Clouds, farthest
from fspcs_training import settings
from fspcs_training.segmentation.commands import Training
from fspcs_training.segmentation.metrics import Overlaps

SMALL = {"backbone": {"widths": (16, 16, 32), "depths": (2, 1, 1)}, "head": {"width": 16, "prototypes": 8}}


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("name", "classes", "ways", "encoder", "whole"),
    [
        ("s3dis", 6, 1, 3_919_540, 6_113_534),
        ("s3dis", 6, 2, 3_919_540, 8_045_708),
        ("scannet", 10, 1, 3_920_312, 7_747_078),
        ("scannet", 10, 2, 3_920_312, 9_679_252),
    ],
)
def test_the_ready_configurations_have_the_parameters_that_the_original_uses(
    name, classes, ways, encoder, whole
):
    config = settings.checked(Training, settings.load(name) | {"ways": ways})
    network = PaperNetwork(config, [str(key) for key in range(classes)], 1.0)
    fourth_stage, kernel_points, norm = 2 * 192 + 192 * 384, 15 * 3, 2 * 192
    one_way_merge = (100 * 400 + 400 + 400 * 100 + 100) * (ways == 1)
    assert count(network.backbone) == encoder - fourth_stage - kernel_points
    assert count(network) == whole - fourth_stage - 2 * kernel_points - norm - one_way_merge


def test_each_level_is_a_farthest_point_sample_and_blocks_do_not_see_each_other():
    torch.manual_seed(0)
    network, rng = PaperNetwork(Setting(**SMALL), ["a"], 1.0).eval(), np.random.default_rng(0)
    blocks = [rng.random((size, 6), np.float32) * 0.5 for size in (300, 1, 90)]
    full, quarter, deepest = network.backbone(*to_batch(blocks, network.device))
    assert (quarter.clouds.sizes, deepest.clouds.sizes) == ([76, 1, 23], [20, 1, 6])
    assert deepest.rows.equal(quarter.rows[farthest(quarter.clouds, deepest.clouds.sizes)])
    assert full.clouds.points[deepest.rows].equal(deepest.clouds.points)
    together, alone = (network.embed(*to_batch(some, network.device)).fused for some in (blocks, blocks[2:]))
    torch.testing.assert_close(together.features[-23:], alone.features, atol=1e-4, rtol=1e-4)


def test_prototypes_are_seeded_in_space_gathered_by_feature_and_padded_with_zeros():
    points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [2, 0, 0], [9, 0, 0]])
    features = torch.tensor([[1.0], [19], [3], [21]], requires_grad=True)
    shots = [Region(points, features), Region(points[:1], features[:1]), Region(points[:0], features[:0])]
    prototypes = FewShotHead(7).summarise(shots)
    assert prototypes[:, 0].tolist() == [2, 20, 1, 0, 0, 0, 0]
    assert torch.autograd.grad(prototypes[1, 0], features)[0][:, 0].tolist() == [0, 0.5, 0, 0.5]


@pytest.mark.parametrize("ways", [1, 2])
def test_the_correlation_head_finds_classes_that_it_was_not_trained_on(ways):
    torch.manual_seed(0)
    head = CorrelationHead(PaperHeadConfig(width=16, prototypes=4, layers=1), ways, 0.1, 4)
    # A class is a direction. The base classes use half of the channels, and the novel ones the others.
    base, novel = torch.eye(16).chunk(2)

    def episode(classes):
        """Logits, and the truth, for a query of the targets and of two classes of background."""
        chosen = classes[torch.randperm(len(classes))[: ways + 2]]

        def region(members):
            return Region(torch.rand(len(members), 3), chosen[members] + 0.1 * torch.randn(len(members), 16))

        members = torch.arange(48) % len(chosen)
        targets = torch.stack([head.summarise([region(members[members == way])]) for way in range(ways)])
        others = torch.stack([head.summarise([region(members[members != way])]) for way in range(ways)])
        points, features = region(members)
        logits = head(targets, others, Clouds(points, [48]), features, None)
        return logits, torch.where(members < ways, members + 1, 0)

    optimizer = torch.optim.AdamW(head.parameters(), 0.003, fused=True)
    for _ in range(200):  # batch norm's running statistics need so many
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(*episode(base)).backward()
        optimizer.step()
    head.eval()
    overlaps = Overlaps()
    for logits, truth in (episode(novel) for _ in range(10)):
        overlaps.add(range(ways), truth.numpy(), logits.argmax(dim=1).numpy())
    assert overlaps.mean(range(ways)) > 85  # taking everything would score 33 at most


def test_with_its_own_statistics_a_query_is_tested_as_it_is_trained():
    torch.manual_seed(0)
    prototypes, points, features = torch.randn(2, 1, 4, 16), torch.rand(25, 3), torch.randn(25, 16)
    for own in (True, False):
        head = CorrelationHead(PaperHeadConfig(width=16, prototypes=4, own_statistics=own), 1, 0.2, 8)
        head.classify.eval()  # no dropout
        trained = head(*prototypes, Clouds(points, [25]), features, None)
        tested = head.eval()(*prototypes, Clouds(points, [25]), features, None)
        assert torch.allclose(tested, trained, atol=1e-4) == own


def test_labels_propagate_along_a_chain_that_misleads_a_mean_prototype():
    def on_circle(angles):
        return torch.stack([angles.cos(), angles.sin()], dim=1)

    # The chain starts at the class and ends nearer to the background, from which a gap parts it.
    features = on_circle(torch.linspace(0.1, 1.6, 12))
    classes, background = (
        on_circle(torch.linspace(-0.1, 0, 2))[None],
        on_circle(torch.linspace(2.5, 2.6, 2))[None],
    )
    arguments = Clouds(torch.zeros(12, 3), [12]), features, None
    assert LabelPropagation(2, 0.99)(classes, background, *arguments).argmax(dim=1).all()
    by_means = MeanPrototype(2)(classes[:, :1], background[:, :1], *arguments).argmax(dim=1)
    assert by_means[[0, -1]].tolist() == [1, 0]


def test_a_checkpoint_says_what_it_is_and_the_wrong_kind_is_named(tmp_path):
    save_file({}, tmp_path / "first", {"fspcs": '{"version": 1}'})
    assert configuration_of(tmp_path / "first") == "default"
    save_file({}, tmp_path / "later", {"fspcs": '{"version": 99}'})
    Checkpoint("backbone", {}, {}).save(tmp_path / "backbone")
    Checkpoint("paper", {"setting": {"ways": 0}}, {}).save(tmp_path / "broken")
    for name, fault in [
        ("later", "later fspcs"),
        ("backbone", "holds backbone weights"),
        ("broken", "damaged"),
    ]:
        with pytest.raises(coseg.FileError, match=fault):
            coseg.Segmenter(tmp_path / name)

    network = PaperNetwork(Setting(ways=3, **SMALL), ["chaise é"], 2.5)
    network.save(tmp_path / "paper")
    with open_checkpoint(tmp_path / "paper", "paper") as checkpoint:
        loaded = PaperNetwork.from_checkpoint(checkpoint)
    assert (loaded.setting, loaded.base_classes, loaded.block) == (network.setting, ["chaise é"], 2.5)
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=0, rtol=0)
