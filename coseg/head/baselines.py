"""Heads without weights, to measure the paper's against. Training them trains the features alone."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from coseg.head.correlation import cosine
from coseg.head.paper import FewShotHead, Region
from coseg.pointops.batched import Clouds

_SHARPNESS = 10.0


class NearestPrototype(FewShotHead):
    """A slot's logit is the similarity to its most alike prototype: features in place of correlations."""

    def forward(
        self, classes: Tensor, background: Tensor, queries: Clouds, features: Tensor, guidance: Tensor | None
    ) -> Tensor:
        slots = [background.flatten(0, 1), *classes]
        with torch.autocast(features.device.type, enabled=False):
            best = [cosine(features.float(), prototypes).amax(dim=1) for prototypes in slots]
        return _SHARPNESS * torch.stack(best, dim=1)


class MeanPrototype(NearestPrototype):
    """The plain baseline: one mean feature for each class, and one for the background."""

    def summarise(self, shots: Sequence[Region]) -> Tensor:
        features = torch.cat([region.features for region in shots]).float()
        return features.sum(dim=0, keepdim=True) / max(len(features), 1)

    def forward(
        self, classes: Tensor, background: Tensor, queries: Clouds, features: Tensor, guidance: Tensor | None
    ) -> Tensor:
        return super().forward(classes, background.mean(dim=0, keepdim=True), queries, features, guidance)


class LabelPropagation(FewShotHead):
    """AttMPTI's inference (Zhao et al. 2021): labels flow from prototypes to a query's points.

    They flow over a graph that joins each prototype and point to the 2 P most alike, to a steady state.
    `spread` is the share of a node's label that comes from its neighbours.
    """

    def __init__(self, prototypes: int, spread: float) -> None:
        super().__init__(prototypes)
        self.spread = spread

    def forward(
        self, classes: Tensor, background: Tensor, queries: Clouds, features: Tensor, guidance: Tensor | None
    ) -> Tensor:
        prototypes = torch.cat([background.flatten(0, 1)[:: len(classes)], *classes])
        labels = torch.eye(len(classes) + 1, device=features.device).repeat_interleave(self.prototypes, dim=0)
        real = prototypes.any(dim=1)
        with torch.autocast(features.device.type, enabled=False):
            parts = queries.split(features.float())
            return torch.cat([self._propagate(prototypes[real], labels[real], part) for part in parts])

    def _propagate(self, prototypes: Tensor, labels: Tensor, features: Tensor) -> Tensor:
        nodes = torch.cat([prototypes, features])
        identity = torch.eye(len(nodes), device=nodes.device)
        alike, others = (cosine(nodes, nodes) - 3 * identity).topk(min(2 * self.prototypes, len(nodes) - 1))
        # On unit vectors this is a Gaussian of the distance.
        graph = torch.zeros_like(identity).scatter(1, others, (_SHARPNESS * (alike - 1)).exp())
        graph = graph + graph.T
        scale = (graph.sum(dim=1) + 1e-12).rsqrt()
        sources = functional.pad(labels, (0, 0, 0, len(features)))
        steady = torch.linalg.solve(identity - self.spread * scale[:, None] * graph * scale, sources)
        return steady[len(labels) :]
