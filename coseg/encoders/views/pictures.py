"""Finishing rendered views so that an image model takes them for photographs."""

import torch
from torch import Tensor
from torch.nn import functional

from coseg.encoders.cloud import Cloud


def surface_colors(cloud: Cloud) -> Tensor:
    """(n, 3) colours: the scan's own, evenly exposed, or made from height, slope and intensity."""
    if cloud.colors is None:
        low, high = cloud.points.new_tensor([[0.55, 0.45, 0.36], [0.85, 0.88, 0.9]])
        tint = low.lerp(high, (cloud.heights[:, None] / 2.5).clamp(0, 1).sqrt())
        tint *= 0.75 + 0.25 * cloud.normals[:, 2:].abs()
        if cloud.intensity is not None:
            tint *= 0.55 + 0.9 * cloud.intensity[cloud.neighbours[:, :3]].mean(dim=1, keepdim=True)
        return tint
    gamma = -1 / cloud.colors.mean().clamp(0.01, 0.99).log2()  # takes the mean to one half
    return cloud.colors ** gamma.clamp(0.5, 1.3)


def finish(images: Tensor, depths: Tensor) -> Tensor:
    """(B, H, H, 4) renders and (B, H, H) depths to (B, 3, H, H) pictures in 0..1."""
    color, drawn = images.permute(0, 3, 1, 2).split([3, 1], dim=1)
    # Darken what lies behind its surroundings, as ambient light would: it outlines like-coloured things.
    log_depth = depths[:, None].clamp(0.01, 50).log() * drawn
    recess = log_depth - _blur(log_depth) / _blur(drawn).clamp(min=1e-4)
    color = color * (1 - 0.25 * torch.tanh(20 * recess).clamp(min=-0.4))
    return _fill_holes(torch.cat([color, drawn], dim=1)).clamp(0, 1)


def _blur(image: Tensor) -> Tensor:
    return functional.interpolate(
        functional.avg_pool2d(functional.avg_pool2d(image, 4), 5, 1, 2), image.shape[-2:], mode="bilinear"
    )


def _fill_holes(image: Tensor) -> Tensor:
    """Fill (B, 4, H, H) premultiplied colour from ever coarser copies. Blank holes would read as objects."""
    color = image[:, :3] / image[:, 3:].clamp(min=1e-6)
    if image.shape[-1] == 1:
        return color
    coarse = _fill_holes(functional.avg_pool2d(image, 2, ceil_mode=True))
    own = (4 * image[:, 3:]).clamp(max=1)
    return own * color + (1 - own) * functional.interpolate(coarse, image.shape[-2:], mode="bilinear")
