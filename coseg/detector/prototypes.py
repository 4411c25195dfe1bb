"""From labelled objects to the tokens that stand for their classes."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled objects as the network sees them."""

    features: Tensor  # (n, width)
    classes: Tensor  # (n,) from 0


@dataclass(frozen=True, eq=False)
class ClassTokens:
    """For each of B scenes and C classes: the mean of its shots, then each shot if there are several."""

    tokens: Tensor  # (B, C, T, width) of unit length
    present: Tensor  # (B, C) bool: the classes of the scene's episode. The other tokens mean nothing.


@torch.no_grad()
def object_features(grouped: Tensor, seeds: Tensor, object_of_seed: Tensor) -> tuple[Tensor, Tensor]:
    """Each object's channel-wise maximum over its seeds, taken where a proposal first groups them.

    Args:
        grouped: (q, k, width) features of the votes in every group, before pooling.
        seeds: (q, k) the seed that cast each of those votes.
        object_of_seed: Any whole number from 0 for each seed, or -1 on the background.

    Returns:
        (n,) the objects that have a grouped seed, ascending, and their (n, width) features.
    """
    seeds, places = seeds.flatten(), torch.arange(seeds.numel(), device=seeds.device)
    first = torch.zeros_like(object_of_seed).scatter_reduce(0, seeds, places, "amin", include_self=False)
    used = (first[seeds] == places) & (object_of_seed[seeds] >= 0)
    objects, member = object_of_seed[seeds[used]].unique(return_inverse=True)
    features = grouped.flatten(0, 1)[used].float()
    maxima = features.new_zeros(len(objects), features.shape[1])
    index = member[:, None].expand_as(features)
    return objects, maxima.scatter_reduce(0, index, features, "amax", include_self=False)


def class_tokens(features: Tensor, preference: Tensor, shots: int) -> ClassTokens:
    """Tokens from the `shots` objects that each scene and class prefers. Too few are repeated.

    Args:
        features: (n, width) of objects.
        preference: (B, C, n), positive for the objects that may stand for the class.
    """
    counts = (preference > 0).sum(dim=-1, keepdim=True)
    # One blank object more, for there may be none at all.
    ranked = pad(preference, (0, 1)).argsort(dim=-1, descending=True, stable=True)
    turns = torch.arange(shots, device=features.device) % counts.clamp(min=1)
    chosen = pad(features, (0, 0, 0, 1))[ranked.gather(-1, turns)]
    tokens = torch.cat([chosen.mean(dim=2, keepdim=True), chosen], dim=2) if shots > 1 else chosen
    return ClassTokens(normalize(tokens, dim=-1), counts[..., 0] > 0)
