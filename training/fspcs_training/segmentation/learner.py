"""The paper's network on one episode: its labels in a test, and its losses in training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from coseg.devices import in_batches
from coseg.encoders.stratified.blocks import to_batch
from coseg.head.paper import Region
from coseg.models.paper_network import Embedding, PaperNetwork
from coseg.pointops import to_tensor
from coseg.pointops.batched import Clouds, interpolate
from fspcs_training.segmentation.episodes import IGNORED, Drawn, Sample, numbered

_ABSENT = -2  # a class id that no label has


class _Fused(NamedTuple):
    """Some blocks at 1/4 resolution, with (n, D) features and (n,) labels as the dataset has them."""

    clouds: Clouds
    features: Tensor
    labels: np.ndarray

    @classmethod
    def of(cls, samples: Sequence[Sample], embedding: Embedding) -> "_Fused":
        clouds, rows, features = embedding.fused
        return cls(
            clouds, features, np.concatenate([sample.labels for sample in samples])[rows.cpu().numpy()]
        )

    @classmethod
    def joined(cls, parts: Sequence["_Fused"]) -> "_Fused":
        clouds, features, labels = zip(*parts, strict=True)
        each = [points for part in clouds for _, points in part]
        return cls(Clouds.of(each), torch.cat(features), np.concatenate(labels))


class Learner(nn.Module):
    """Answers episodes. `names` are the dataset's classes by id, and `base` the ids of BPC's rows."""

    def __init__(self, network: PaperNetwork, names: dict[int, str]) -> None:
        super().__init__()
        self.network = network
        # By name, since a test may be on another dataset than the training.
        ids = {name.casefold(): key for key, name in names.items()}
        self.base = [ids.get(name.casefold(), _ABSENT) for name in network.base_classes]

    @torch.no_grad()
    def predict(self, drawn: Drawn) -> np.ndarray:
        """For every point of the queries in turn: 0, or a place among the episode's classes."""
        samples = drawn.samples()
        parts = in_batches(samples, lambda some: _Fused.of(some, self._embed(some)), len(samples))
        queries, logits = self._logits(drawn, _Fused.joined([*parts]), calibrated=True)
        points, _ = to_batch([query.inputs for query in drawn.queries], self.network.device)
        return interpolate(queries, logits, points).argmax(dim=1).cpu().numpy()

    def _embed(self, samples: Sequence[Sample]) -> Embedding:
        return self.network.embed(*to_batch([sample.inputs for sample in samples], self.network.device))

    def _logits(self, drawn: Drawn, fused: _Fused, *, calibrated: bool) -> tuple[Clouds, Tensor]:
        """The queries at 1/4 resolution, and their (n, 1 + N) logits."""
        clouds, head, ways = fused.clouds, self.network.head, len(drawn.classes)
        parts = zip(
            *map(clouds.split, (clouds.points, fused.features, self._tensor(fused.labels))), strict=True
        )
        supports, shots = list(parts)[ways:], len(drawn.supports[0])
        classes, background = [], []
        for way, key in enumerate(drawn.classes):
            inside, outside = [], []
            for points, features, labels in supports[way * shots : (way + 1) * shots]:
                own, other = labels == key, (labels != key) & (labels >= 0)
                inside.append(Region(points[own], features[own]))
                outside.append(Region(points[other], features[other]))
            classes.append(head.summarise(inside))
            background.append(head.summarise(outside))
        queries = clouds.first(ways)
        features, targets = fused.features[: len(queries)], self._tensor(np.isin(self.base, drawn.classes))
        guidance = self.network.guidance(features, targets) if calibrated else None
        return queries, head(torch.stack(classes), torch.stack(background), queries, features, guidance)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return to_tensor(values, self.network.device)


class EpisodicLoss(Learner):
    """The losses of an episode. It also updates BPC's rows.

    The few-shot loss passes over the points of `ignored` class ids, and in it a class weighs 1.
    """

    def __init__(
        self,
        network: PaperNetwork,
        names: dict[int, str],
        *,
        ignored: Sequence[int],
        background_weight: float,
    ) -> None:
        super().__init__(network, names)
        self.ignored, self.background_weight = list(ignored), background_weight

    def forward(self, drawn: Drawn, epoch: int) -> dict[str, Tensor]:
        network, samples, ways = self.network, drawn.samples(), len(drawn.classes)
        embedding = self._embed(samples)  # all at once, whatever the memory: batch norm needs them together
        fused = _Fused.of(samples, embedding)
        base = self._tensor(numbered(fused.labels, self.base))
        for features, own in zip(fused.clouds.split(fused.features), fused.clouds.split(base), strict=True):
            network.base.update(features[own > 0], own[own > 0] - 1)
        # In the first epoch, BPC's rows are still too young to guide.
        queries, logits = self._logits(drawn, fused, calibrated=epoch > 0)

        labels = fused.labels[: len(queries)]
        truth = np.where(np.isin(labels, self.ignored), IGNORED, numbered(labels, drawn.classes))
        weights = self._tensor(np.array([self.background_weight] + [1] * ways, np.float32))
        coarse = embedding.deepest.clouds.first(ways)
        scores = network.backbone.classifier(embedding.deepest.features)[: len(coarse)]
        return {
            "few_shot": cross_entropy(logits, self._tensor(truth), weights),
            "base": cross_entropy(interpolate(coarse, scores, queries), base[: len(queries)]),
        }


def cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor | None = None) -> Tensor:
    """The weighted mean over the points that count; zero, not NaN, if none does."""
    counted = truth[truth != IGNORED]
    total = functional.cross_entropy(logits.float(), truth, weights, ignore_index=IGNORED, reduction="sum")
    return total / (max(len(counted), 1) if weights is None else weights[counted].sum().clamp(min=1e-9))
