"""The default configuration's head: correlations in, one logit per superpoint and slot out.

Every weight is shared between slots, so one set serves any number of classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from coseg.encoders import Superpoints
from coseg.encoders.geometry import REGIONS, SEAMS
from coseg.head.bpc import BasePrototypes
from coseg.head.correlation import CUES, Correlator
from coseg.head.hca import HCALayer
from coseg.head.linear import Linear
from coseg.head.paint import STROKE_CUES, Paint
from coseg.head.prototypes import Prototypes
from coseg.pointops import to_tensor

_DIFFUSION_STEPS = 6


@dataclass(frozen=True)
class HeadConfig:
    base_classes: int
    feature_width: int = 192
    width: int = 32
    heads: int = 2
    layers: int = 2


class Head(nn.Module):
    def __init__(self, config: HeadConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.base = BasePrototypes(config.base_classes, config.feature_width)
        self.project = nn.Sequential(
            Linear(CUES + STROKE_CUES + 1, 2 * width), nn.ReLU(inplace=True), Linear(2 * width, width)
        )
        self.conductance = nn.Sequential(
            Linear(SEAMS + 1, 16), nn.ReLU(inplace=True), Linear(16, config.layers + 2)
        )
        self.context = nn.ModuleList(LocalContext(width) for _ in range(config.layers + 1))
        self.augment = nn.ModuleList(HCALayer(width, config.heads, 2 * width) for _ in range(config.layers))
        self.decode = nn.Sequential(
            nn.LayerNorm(width), Linear(width, width), nn.ReLU(inplace=True), Linear(width, 2)
        )
        self.confidence = Confidence()

    @property
    def device(self) -> torch.device:
        return self.base.rows.device

    def painted(self, paint: Paint, others: Sequence[Prototypes] = ()) -> Tensor:
        """(S, 1 + C) logits for a painted scene, from its bare strokes and other scenes' prototypes."""
        return self(
            paint.scene, Correlator(Prototypes.pool([paint.prototypes(), *others]), self.device), paint
        )

    @torch.no_grad()
    def prototypes(self, paint: Paint) -> Prototypes:
        """What a painted scene tells others: its strokes, and the mask that they complete to."""
        if not paint.incomplete:
            return paint.prototypes()
        return paint.prototypes(self.painted(paint.only_present()).softmax(dim=1).cpu().numpy())

    def forward(self, scene: Superpoints, correlator: Correlator, paint: Paint | None = None) -> Tensor:
        """(S, 1 + C) logits, background first. `paint` is the scene's own, if it has any."""
        graph = scene.on(self.device)
        neighbours, seams = graph.neighbours, graph.seams
        regions = [(group, torch.bincount(group).clamp(min=1)[:, None, None]) for group in graph.regions]
        with torch.no_grad():
            cues = correlator(graph)
            strokes = (
                to_tensor(paint.cues, self.device) if paint else cues.new_zeros(*cues.shape[:2], STROKE_CUES)
            )
            is_background = torch.eye(cues.shape[1], 1, device=self.device).expand(len(scene), -1, -1)
            guidance = self.base.guidance(
                graph.features, self.base.resembling(correlator.features, correlator.membership)
            )
        links = torch.cat([seams, 2 * graph.bonds[..., None] - 1], dim=2)
        conductance = self.conductance(links).permute(2, 0, 1).contiguous().sigmoid() * seams[..., -1]

        x = self.project(torch.cat([cues, strokes, is_background], dim=2))
        for index, context in enumerate(self.context):
            x = context(x, neighbours, conductance[index], regions)
            if index < len(self.augment):
                x = self.augment[index](x, guidance)
        logits, firmness = self.decode(x).unbind(dim=2)
        return _diffuse(3 * logits, functional.softplus(firmness) + 0.05, neighbours, conductance[-1])


class Confidence(nn.Module):
    """Makes logits mean what they say, without changing their order.

    The IoU loss drives logits far apart. Each one's gap to the best is squeezed by a power law, of
    which there is one for painted scenes and one for others, each for proposals and for background.
    """

    def __init__(self) -> None:
        super().__init__()
        self.laws = nn.Parameter(torch.zeros(2, 2, 2))

    def forward(self, logits: Tensor, painted: bool) -> Tensor:
        best, slot = logits.max(dim=1, keepdim=True)
        power, knee = (3 * self.laws[int(painted)]).exp()[slot.clamp(max=1)].unbind(dim=2)
        return -power * torch.log1p((best - logits) / knee)


class LocalContext(nn.Module):
    """Mixes in touching superpoints and enclosing regions: the job of the paper's KPConv decoder."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.own, self.near = Linear(width, width), Linear(width, width, bias=False)
        self.regions = nn.ModuleList(Linear(width, width, bias=False) for _ in range(REGIONS))
        self.out = Linear(width, width)

    def forward(
        self, x: Tensor, neighbours: Tensor, conductance: Tensor, regions: list[tuple[Tensor, Tensor]]
    ) -> Tensor:
        """Each partition in `regions` is its (S,) groups and their (g, 1, 1) sizes."""
        own = self.norm(x)
        weights = conductance / (conductance.sum(dim=1, keepdim=True) + 0.1)
        near = functional.embedding_bag(neighbours, own.flatten(1), mode="sum", per_sample_weights=weights)
        mixed = self.own(own) + self.near(near.view_as(own))
        for (region, sizes), linear in zip(regions, self.regions, strict=True):
            means = own.new_zeros(len(sizes), *own.shape[1:]).index_add_(0, region, own) / sizes
            mixed += linear(means).index_select(0, region)
        return x + self.out(mixed.relu_())


def _diffuse(logits: Tensor, firmness: Tensor, neighbours: Tensor, conductance: Tensor) -> Tensor:
    """Let (S, slots) logits flow along surfaces, from where they are firm to where they are not."""
    total, anchor = firmness + conductance.sum(dim=1, keepdim=True), firmness * logits
    for _ in range(_DIFFUSION_STEPS):
        around = functional.embedding_bag(neighbours, logits, mode="sum", per_sample_weights=conductance)
        logits = (anchor + around) / total
    return logits
