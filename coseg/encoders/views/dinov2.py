"""DINOv2 (Oquab et al. 2023) at inference, from the hub's weights.

transformers has the same network, and a test compares the two. Importing it would add two seconds to
every start.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from coseg.encoders.views.precision import Layer, MakeLinear

Weights = Callable[[str], Tensor]  # float32, by name


class Dinov2:
    """Any size, with or without registers. Only the linear layers and attention are in low precision."""

    def __init__(self, config: Mapping[str, Any], weights: Weights, linear: MakeLinear) -> None:
        self.width, self.patch = config["hidden_size"], config["patch_size"]
        self._has_registers = config["model_type"] == "dinov2_with_registers"
        weight, bias = _pair(weights, "embeddings.patch_embeddings.projection")
        self._embed = partial(functional.linear, weight=weight.flatten(1), bias=bias)
        self._places = weights("embeddings.position_embeddings")[0]
        self._prefix = weights("embeddings.cls_token") + self._places[0]
        if self._has_registers:
            self._prefix = torch.cat([self._prefix, weights("embeddings.register_tokens")], dim=1)
        self._blocks = [
            _Block(config, weights, linear, index) for index in range(config["num_hidden_layers"])
        ]
        self._norm = _norm(config, *_pair(weights, "layernorm"))

    def __call__(self, images: Tensor) -> Tensor:
        """(B, 3, H, H) standardised images to (B, G, G, D) patch features."""
        patches = images.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        x = self._embed(patches.permute(0, 2, 3, 1, 4, 5).flatten(3))
        grid, side = x.shape[1:3], round((len(self._places) - 1) ** 0.5)
        places = self._places[1:].view(1, side, side, -1).permute(0, 3, 1, 2)
        places = functional.interpolate(places, grid, mode="bicubic", antialias=self._has_registers)
        x = torch.cat(
            [self._prefix.expand(len(x), -1, -1), (x + places.permute(0, 2, 3, 1)).flatten(1, 2)], 1
        )
        for block in self._blocks:
            block(x)
        return self._norm(x[:, self._prefix.shape[1] :]).unflatten(1, grid)


class _Block:
    def __init__(self, config: Mapping[str, Any], stored: Weights, linear: MakeLinear, index: int) -> None:
        def weights(name: str) -> Tensor:
            return stored(f"encoder.layer.{index}.{name}")

        def scaled(name: str, scale: str) -> Layer:
            (weight, bias), factor = _pair(weights, name), weights(f"{scale}.lambda1")
            return linear(weight * factor[:, None], bias * factor)

        self._heads, self._gated = config["num_attention_heads"], config["use_swiglu_ffn"]
        self._norms = [_norm(config, *_pair(weights, name)) for name in ("norm1", "norm2")]
        parts = [_pair(weights, f"attention.attention.{name}") for name in ("query", "key", "value")]
        self._project = linear(*map(torch.cat, zip(*parts, strict=True)))
        self._merge = scaled("attention.output.dense", "layer_scale1")
        self._widen = linear(*_pair(weights, "mlp.weights_in" if self._gated else "mlp.fc1"))
        self._narrow = scaled("mlp.weights_out" if self._gated else "mlp.fc2", "layer_scale2")

    def __call__(self, x: Tensor) -> None:
        """Updates (B, T, D) float32 tokens in place."""
        query, key, value = (
            self._project(self._norms[0](x)).unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        )
        x += self._merge(_attend(query, key, value).transpose(1, 2).flatten(2))
        wide = self._widen(self._norms[1](x))
        gate, gated = wide.chunk(2, dim=2)
        x += self._narrow(functional.silu(gate) * gated if self._gated else functional.gelu(wide))


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """(B, heads, T, d) from three of that shape."""
    if not (query.is_cpu and query.dtype == torch.bfloat16):
        return functional.scaled_dot_product_attention(query, key, value)
    # Here plain products are twice as fast. Centring the keys changes no weight, and saves digits.
    parts = query * query.shape[3] ** -0.5, key - key.mean(dim=2, keepdim=True), value
    few_heads = zip(*(part.flatten(0, 1).split(6) for part in parts), strict=True)
    return torch.cat([(q @ k.mT).softmax(dim=2) @ v for q, k, v in few_heads]).view(query.shape)


def _pair(weights: Weights, name: str) -> tuple[Tensor, Tensor]:
    return weights(f"{name}.weight"), weights(f"{name}.bias")


def _norm(config: Mapping[str, Any], weight: Tensor, bias: Tensor) -> Layer:
    return partial(
        functional.layer_norm,
        normalized_shape=weight.shape,
        weight=weight,
        bias=bias,
        eps=config["layer_norm_eps"],
    )
