"""The steps of the `views` encoder, each against its definition."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional
from transformers import AutoConfig, AutoModel

import coseg
from coseg.devices import CPU
from coseg.encoders.axes import fit_planes
from coseg.encoders.superpoints import ward_merge
from coseg.encoders.views import image_model, precision
from coseg.encoders.views.lift import Sightings
from coseg.encoders.views.render import Discs, render


def test_planes_are_fitted_as_a_general_solver_fits_them():
    torch.manual_seed(0)
    sizes = torch.tensor([0.1, 0.5, 1]) * torch.logspace(-3, 3, 500)[:, None, None]
    patches = torch.randn(500, 12, 3) * sizes @ torch.linalg.qr(torch.randn(500, 3, 3)).Q
    _, spreads, axes = torch.linalg.svd(patches - patches.mean(dim=1, keepdim=True))
    found, normals = fit_planes(patches)
    torch.testing.assert_close(found, spreads.flip(1) / 12**0.5, rtol=2e-3, atol=0)
    assert (normals * axes[:, 2]).sum(dim=1).abs().min() > 0.9999


@pytest.mark.parametrize("along", [(0, 0, 0), (1, 0, 0), (0, 0, 1), (1, 1, 1)])
def test_a_point_or_a_line_still_has_a_normal(along):
    direction = torch.tensor(along).float()
    (normal,) = fit_planes(torch.arange(12.0)[None, :, None] * direction)[1]
    assert normal.norm() == pytest.approx(1)
    assert normal @ direction == pytest.approx(0, abs=1e-4)


def test_superpoints_end_at_breaks_and_never_bridge_gaps():
    values = torch.tensor([0.0, 1, 1]).repeat_interleave(30)[:, None]
    starts = torch.tensor([start for start in range(89) if start != 59])
    group, edges = ward_merge(values, torch.stack([starts, starts + 1]), 3)
    assert group.tolist() == [0] * 30 + [1] * 30 + [2] * 30
    assert edges.tolist() == [[0], [1]]


def test_a_near_surface_hides_a_far_one():
    grid = torch.cartesian_prod(*[torch.linspace(-1, 1, 41)] * 2)
    points = torch.cat([functional.pad(grid, (0, 1), value=depth) for depth in (3, 2, -2)])
    colors, normals = torch.eye(3).repeat_interleave(len(grid), dim=0), torch.eye(3)[[2] * len(points)]
    discs = Discs(points, normals, torch.full([len(points)], 0.05), colors)
    (image,), _, seen = render(discs, torch.eye(4, 3)[None], 64, slack=0.05)
    np.testing.assert_allclose(image[32, 32], [0, 1, 0, 1], atol=0.01)
    assert image[0, 0, 3] == 0
    assert points[seen.disc, 2].tolist() == [2] * len(grid)


def test_a_gpu_draws_what_the_cpu_draws(gpu):
    torch.manual_seed(0)
    normals = functional.normalize(torch.randn(3000, 3))
    discs = Discs(2 * torch.randn(3000, 3), normals, 0.2 * torch.rand(3000), torch.rand(3000, 3))
    poses = torch.cat([torch.linalg.qr(torch.randn(3, 3, 3)).Q, torch.randn(3, 1, 3)], dim=1)
    here, there = (render(Discs(*(x.to(d) for x in discs)), poses.to(d), 48, 0.05) for d in (CPU, gpu))
    assert here[0][..., 3].mean() > 0.5
    for ours, theirs in zip(here[:2], there[:2], strict=True):
        assert torch.isclose(ours, theirs.cpu(), atol=1e-3).float().mean() > 0.999


def test_a_point_averages_its_views_and_an_unseen_one_copies_the_nearest():
    points, features = functional.pad(torch.tensor([[0.0], [5], [4]]), (0, 2)), torch.arange(8.0)[:, None]
    weights = torch.tensor([[1.0, 0, 0, 1], [0, 2, 0, 0], [0, 0, 2, 0]])
    seen = Sightings(torch.tensor([0, 1, 0]), torch.tensor([0, 0, 4]), weights, grid=2)
    joined = Sightings.joined([seen], points)
    assert joined.on_groups(features, torch.arange(3)).flatten().tolist() == [(0 + 3 + 2 * 6) / 4, 1, 1]
    assert joined.on_groups(features, torch.tensor([1, 0, 1])).flatten().tolist() == [1, (3.75 + 1) / 2]


@pytest.mark.parametrize(
    ("kind", "gated"), [("dinov2", False), ("dinov2", True), ("dinov2_with_registers", False)]
)
def test_our_dinov2_is_the_network_that_transformers_has(tmp_path, monkeypatch, kind, gated):
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "image_size": 98}
    theirs = AutoModel.from_config(
        AutoConfig.for_model(kind, patch_size=14, use_swiglu_ffn=gated, **sizes)
    ).eval()
    for weight in theirs.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    theirs.save_pretrained(tmp_path)
    monkeypatch.setattr(
        image_model, "fastest_linear", lambda _: partial(precision.float_linear, torch.float32)
    )
    images = torch.randn(2, 3, 56, 56)
    ours = image_model.ImageModel(tmp_path, CPU).load()(images).flatten(1, 2)
    torch.testing.assert_close(ours, theirs(images).last_hidden_state[:, -16:], atol=1e-4, rtol=0)


def test_a_model_of_another_kind_is_refused(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    AutoModel.from_config(AutoConfig.for_model("vit", **sizes)).save_pretrained(tmp_path)
    with pytest.raises(coseg.ImageModelError, match="no DINOv2 model"):
        image_model.ImageModel(tmp_path, CPU).load()


@pytest.mark.skipif("AVX" not in torch.backends.cpu.get_cpu_capability(), reason="needs an x86 processor")
def test_an_integer_layer_copes_with_channels_and_rows_of_very_different_size():
    torch.manual_seed(0)
    weight, typical = (
        torch.nn.Linear(256, 64).weight.detach(),
        torch.ones(256).index_fill(0, torch.arange(3), 50),
    )
    layer = precision.IntegerLinear(weight, torch.zeros(64))
    layer(torch.randn(100, 256) * typical)
    x = torch.randn(2, 20, 256) * typical * torch.logspace(-3, 3, 20)[:, None]
    exact = x @ weight.T
    assert ((layer(x) - exact).norm(dim=2) / exact.norm(dim=2)).max() < 0.05
    assert not layer(0 * x).any()
