import os
import subprocess
import sys

import pytest
import torch

from coseg.encoders.stratified.backbone import Backbone, BackboneConfig
from coseg.pointops import attention, batched
from coseg.pointops.attention import portable
from coseg.pointops.batched import Clouds

WINDOW = 0.16


def dense_attention(query, key, value, tables, batch, sparse, window, shifted):
    """Every pair, written as the paper has it."""
    points, bins = batch.points.double(), tables.shape[1]
    corners = torch.cat([cloud.amin(dim=0).expand_as(cloud) for _, cloud in batch])
    small, large = (((points - corners + shifted * size / 2) // size) for size in (window, 2 * window))
    is_sparse = torch.isin(torch.arange(len(points)), sparse)
    allowed = (small[:, None] == small).all(dim=2) | ((large[:, None] == large).all(dim=2) & is_sparse)
    owner = torch.repeat_interleave(torch.tensor(batch.sizes))
    allowed &= owner[:, None] == owner
    offsets = (points[:, None] - points).round(decimals=5)
    index = ((offsets + 2 * window - 0.0001) / (4 * window / bins) + 1e-9).long().clamp(0, bins - 1)
    on_query, on_key, on_value = (sum(t[index[..., axis], :, :, axis] for axis in range(3)) for t in tables)
    logits = (query[:, None] * (key + on_query) + key * on_key).sum(dim=3)
    weights = logits.masked_fill(~allowed[..., None], -torch.inf).softmax(dim=1)
    return (weights[..., None] * (value + on_value)).sum(dim=1)


def check_attention(device, sizes, extent, shifted, bins, dtype, width=16):
    """Values and gradients on the device, against the definition on the CPU. Returns the pairs."""
    torch.manual_seed(0)
    # In steps that put no point on a cell's border, where rounding would choose the side.
    batch = Clouds(7e-5 * torch.randint(int(extent / 7e-5), (sum(sizes), 3)), sizes)
    sparse = batched.farthest(batch, [size // 8 + 1 for size in sizes])
    inputs = [(0.5 * torch.randn(len(batch), 2, width)).to(dtype) for _ in range(3)]
    inputs.append(0.5 * torch.randn(3, bins, 2, width, 3))

    there = [x.to(device, copy=True).requires_grad_() for x in inputs]
    moved = Clouds(batch.points.to(device), sizes)
    pairs = attention.window_pairs(moved, sparse.to(device), WINDOW, bins, shifted=shifted)
    found = attention.window_attention(*there, pairs)
    here = [x.float().requires_grad_() for x in inputs]
    expected = dense_attention(*here, batch, sparse, WINDOW, shifted)
    torch.testing.assert_close(found.cpu(), expected, atol=1e-5, rtol=1e-4)

    gradients = (torch.autograd.grad(y.sin().sum(), x) for y, x in ((found, there), (expected, here)))
    for ours, true in zip(*gradients, strict=True):
        tolerance = max(1e-4, 2 * torch.finfo(ours.dtype).eps)  # a gradient has its input's precision
        torch.testing.assert_close(ours.cpu().float(), true, atol=tolerance, rtol=tolerance)
    return pairs


@pytest.mark.parametrize(
    ("shifted", "bins", "dtype"),
    [(False, 64, torch.float32), (True, 64, torch.bfloat16), (True, 5, torch.float32)],
)
def test_window_attention_and_its_gradients_match_dense_attention(device, shifted, bins, dtype, monkeypatch):
    monkeypatch.setattr(portable, "_PRODUCTS_AT_ONCE", 20_000)
    check_attention(device, [110, 1, 40], 0.5, shifted, bins, dtype)


def test_the_fused_kernels_match_dense_attention_in_tritons_interpreter():
    """In a process of its own, since Triton chooses its interpreter as it is imported."""
    pytest.importorskip("triton")
    subprocess.run([sys.executable, __file__], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


def interpret():
    from coseg.pointops.attention import fused

    attention._kernel = lambda device: fused.attend
    fused._KEYS_AT_ONCE = 4  # so that few points, which the interpreter needs, make several blocks
    counts = check_attention("cpu", [10, 1], 0.18, False, 64, torch.float32).starts.diff()
    assert counts.min() < 4 < counts.max()
    check_attention("cpu", [4], 0.2, True, 5, torch.bfloat16, width=12)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_fused_kernels_compile_for_an_h100(precision, tmp_path, monkeypatch):
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    from coseg.pointops.attention import fused

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    tables = [x for name, x in Backbone(BackboneConfig(), 6).named_parameters() if name.endswith("tables")]
    ((width, slots),) = {(x.shape[3], 3 * x.shape[1]) for x in tables}
    constants = fused.constants(width, slots)
    types = dict.fromkeys(["query", "key", "value"], precision) | {
        "starts": "i64",
        "keys": "i32",
        "slots": "u8",
    }
    for kernel in (fused.forward_kernel, fused.backward_kernel):
        signature = {
            x: "constexpr" if x in constants else "*" + types.get(x, "fp32") for x in kernel.arg_names
        }
        aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature) - len(constants))}
        source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
        built = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": fused.WARPS})
        assert built.asm["cubin"] and ".target sm_90" in built.asm["ptx"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="Triton starts where there is a CUDA device")
def test_plain_torch_steps_in_where_triton_cannot_start():
    assert attention._kernel(torch.device("cuda", 0)) is portable.attend


if __name__ == "__main__":
    interpret()
