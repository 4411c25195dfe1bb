"""The paper's network on one episode: its losses in training, and its labels in a test."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from coseg.encoders.stratified.blocks import to_batch
from coseg.head.paper import Region
from coseg.models.paper_network import Embedding, PaperNetwork
from coseg.pointops.batched import Clouds, interpolate
from fspcs_training.segmentation.episodes import IGNORED, Drawn, Sample, numbered


class Learner(nn.Module):
    """`names` are the dataset's classes by id. The few-shot loss passes over the points of `unknown` ones."""

    def __init__(
        self,
        network: PaperNetwork,
        names: dict[int, str],
        unknown: Sequence[int] = (),
        background_weight: float = 0.1,
    ) -> None:
        super().__init__()
        self.network, self.unknown, self.background_weight = network, list(unknown), background_weight
        # By name, since a test may be on another dataset than the training. -2 is no label.
        ids = {name.casefold(): key for key, name in names.items()}
        self.base = [ids.get(name.casefold(), -2) for name in network.base_classes]

    def forward(self, drawn: Drawn, epoch: int) -> dict[str, Tensor]:
        network, ways = self.network, len(drawn.classes)
        embedding, labels = self._embed(drawn)
        fused, deepest = embedding
        base = self._tensor(numbered(labels, self.base))
        for features, own in zip(fused.clouds.split(fused.features), fused.clouds.split(base), strict=True):
            network.base.update(features[own > 0], own[own > 0] - 1)
        # In the first epoch, BPC's rows are still too young to guide.
        queries, logits = self._logits(drawn, embedding, labels, calibrated=epoch > 0)

        truth = np.where(np.isin(labels, self.unknown), IGNORED, numbered(labels, drawn.classes))
        weights = self._tensor(np.array([self.background_weight] + [1] * ways, np.float32))
        coarse = deepest.clouds.first(ways)
        scores = network.backbone.classifier(deepest.features)[: len(coarse)]
        return {
            "few_shot": cross_entropy(logits, self._tensor(truth[: len(queries)]), weights),
            "base": cross_entropy(interpolate(coarse, scores, queries), base[: len(queries)]),
        }

    @torch.no_grad()
    def predict(self, drawn: Drawn) -> np.ndarray:
        """For every point of the queries in turn: 0, or a place among the episode's classes."""
        queries, logits = self._logits(drawn, *self._embed(drawn), calibrated=True)
        points, _ = to_batch([query.inputs for query in drawn.queries], self.network.device)
        return interpolate(queries, logits, points).argmax(dim=1).cpu().numpy()

    def _embed(self, drawn: Drawn) -> tuple[Embedding, np.ndarray]:
        """The queries and then the supports, and the labels of their points at 1/4 resolution."""
        samples: list[Sample] = [*drawn.queries, *(shot for way in drawn.supports for shot in way)]
        embedding = self.network.embed(*to_batch([sample.inputs for sample in samples], self.network.device))
        return embedding, np.concatenate([s.labels for s in samples])[embedding.fused.rows.cpu().numpy()]

    def _logits(
        self, drawn: Drawn, embedding: Embedding, labels: np.ndarray, *, calibrated: bool
    ) -> tuple[Clouds, Tensor]:
        (clouds, _, features), head, ways = embedding.fused, self.network.head, len(drawn.classes)
        parts = zip(*map(clouds.split, (clouds.points, features, self._tensor(labels))), strict=True)
        supports, shots = list(parts)[ways:], len(drawn.supports[0])
        classes, background = [], []
        for way, key in enumerate(drawn.classes):
            own = supports[way * shots : (way + 1) * shots]
            classes.append(head.summarise([Region(p[mask := k == key], f[mask]) for p, f, k in own]))
            background.append(
                head.summarise([Region(p[mask := (k != key) & (k >= 0)], f[mask]) for p, f, k in own])
            )
        queries = clouds.first(ways)
        features, targets = features[: len(queries)], self._tensor(np.isin(self.base, drawn.classes))
        guidance = self.network.guidance(features, targets) if calibrated else None
        return queries, head(torch.stack(classes), torch.stack(background), queries, features, guidance)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.network.device)


def cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor | None = None) -> Tensor:
    """The weighted mean over the points that count; zero, not NaN, if none does."""
    counted = truth[truth != IGNORED]
    total = functional.cross_entropy(logits.float(), truth, weights, ignore_index=IGNORED, reduction="sum")
    return total / (max(len(counted), 1) if weights is None else weights[counted].sum().clamp(min=1e-9))
