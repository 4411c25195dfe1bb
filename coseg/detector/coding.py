"""How the network writes a box: a shift of the centre, a heading bin and a size template, with residuals."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

_SMALLEST = 0.01  # metres


class BoxCode(NamedTuple):
    """For H heading bins and C classes."""

    shift: Tensor  # (..., 3) metres from the proposal's centre
    heading_logits: Tensor  # (..., H)
    heading_residuals: Tensor  # (..., H) in half bins
    size_logits: Tensor  # (..., C)
    size_residuals: Tensor  # (..., C, 3) in fractions of the template


def pick(values: Tensor, index: Tensor) -> Tensor:
    """(..., *rest): one entry for each of (...) indices, from (..., n, *rest) values."""
    axis = index.dim()
    return values.take_along_dim(index.view(*index.shape, *[1] * (values.dim() - axis)), axis).squeeze(axis)


class BoxCoder(nn.Module):
    """`templates` is each class's mean box size, (C, 3) metres."""

    templates: Tensor

    def __init__(self, classes: int, heading_bins: int) -> None:
        super().__init__()
        self.register_buffer("templates", torch.ones(classes, 3))
        self.bins, self.half_bin = heading_bins, math.pi / heading_bins
        self.widths = [3, heading_bins, heading_bins, classes, 3 * classes]

    def split(self, numbers: Tensor) -> BoxCode:
        code = BoxCode(*numbers.float().split(self.widths, dim=-1))
        return code._replace(size_residuals=code.size_residuals.unflatten(-1, (-1, 3)))

    def heading(self, yaw: Tensor) -> tuple[Tensor, Tensor]:
        """The bin and the residual, -1..1, of angles in radians."""
        position = (yaw / self.half_bin + 1) / 2
        return position.floor().long() % self.bins, 2 * (position - position.floor()) - 1

    def size_residual(self, sizes: Tensor, classes: Tensor) -> Tensor:
        return sizes / self.templates[classes] - 1

    def decode(self, code: BoxCode, centres: Tensor) -> Tensor:
        """(..., 7) boxes as in `coseg.objects`, for proposals at (..., 3) centres."""
        template, heading = code.size_logits.argmax(dim=-1), code.heading_logits.argmax(dim=-1)
        sizes = self.templates[template] * (1 + pick(code.size_residuals, template))
        yaw = (2 * heading + pick(code.heading_residuals, heading)) * self.half_bin * (self.bins > 1)
        return torch.cat([centres + code.shift, sizes.clamp(min=_SMALLEST), yaw[..., None]], dim=-1)
