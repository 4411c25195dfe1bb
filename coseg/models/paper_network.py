"""The paper's whole network, and its checkpoint."""

from pathlib import Path
from typing import Literal, NamedTuple

import torch
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from coseg.checkpoint import Checkpoint
from coseg.encoders.stratified.backbone import Backbone, BackboneConfig, Level
from coseg.head.baselines import LabelPropagation, MeanPrototype, NearestPrototype
from coseg.head.bpc import BasePrototypes
from coseg.head.hca import LinearAttention
from coseg.head.paper import CorrelationHead, FewShotHead, PaperHeadConfig
from coseg.pointops.batched import Clouds, interpolate
from coseg.pointops.kpconv import KPConv


class Setting(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A network and the episodes that it is trained or tested on. `voxel` is in block widths."""

    fold: NonNegativeInt = 0
    ways: PositiveInt = 1
    shots: PositiveInt = 1
    sampling: Literal["uniform", "biased"] = "uniform"
    points: int = Field(20_480, ge=64)
    voxel: PositiveFloat = 0.02
    backbone: BackboneConfig = BackboneConfig()
    head: PaperHeadConfig = PaperHeadConfig()

    @model_validator(mode="after")
    def _every_shot_has_a_prototype(self) -> "Setting":
        if self.shots > self.head.prototypes:
            raise ValueError(f"{self.shots} shots cannot share {self.head.prototypes} prototypes")
        return self


class Embedding(NamedTuple):
    """The fused features at 1/4 resolution, and the backbone's level at 1/16."""

    fused: Level
    deepest: Level


class PaperNetwork(nn.Module):
    """`base_classes` are names, in the order of BPC's rows. `block` is a block's width in metres."""

    def __init__(self, setting: Setting, base_classes: list[str], block: float) -> None:
        super().__init__()
        self.setting, self.base_classes, self.block = setting, base_classes, block
        backbone, head = setting.backbone, setting.head
        self.backbone = Backbone(backbone, len(base_classes))
        self.fuse = nn.Sequential(
            nn.Linear(sum(backbone.widths[1:]), 4 * head.width),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(4 * head.width, head.width),
        )
        self.base = BasePrototypes(len(base_classes), head.width, head.momentum)
        self.head = _head(setting)
        modules = [*self.fuse.modules(), *self.head.modules()]
        matrices = [module.weight for module in modules if isinstance(module, nn.Linear | KPConv)]
        for module in modules:
            if isinstance(module, LinearAttention):  # three maps, kept as one
                matrices += module.project.weight.data.chunk(3)
        for matrix in matrices:
            nn.init.xavier_uniform_(matrix)

    @property
    def device(self) -> torch.device:
        return self.base.rows.device

    def embed(self, clouds: Clouds, inputs: Tensor) -> Embedding:
        _, quarter, deepest = self.backbone(clouds, inputs)
        context = interpolate(deepest.clouds, deepest.features, quarter.clouds)
        fused = self.fuse(torch.cat([quarter.features, context], dim=1)).float()
        return Embedding(quarter._replace(features=fused), deepest)

    def guidance(self, features: Tensor, left_out: Tensor) -> Tensor | None:
        """For the head, from (n, D) features and the (B,) bool base classes that are targets."""
        return self.base.guidance(features, left_out).float() if self.setting.head.calibration else None

    def save(self, path: Path) -> None:
        about = {"setting": self.setting.model_dump(), "base_classes": self.base_classes, "block": self.block}
        Checkpoint("paper", about, self.state_dict()).save(path)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "PaperNetwork":
        about = checkpoint.settings
        network = cls(Setting(**about["setting"]), list(about["base_classes"]), float(about["block"]))
        network.load_state_dict(checkpoint.tensors)
        return network.eval()


def _head(setting: Setting) -> FewShotHead:
    head, backbone = setting.head, setting.backbone
    if head.kind == "correlations":
        return CorrelationHead(head, setting.ways, 2 * backbone.reach, backbone.neighbours)
    if head.kind == "propagation":
        return LabelPropagation(head.prototypes, head.spread)
    return (MeanPrototype if head.kind == "prototype" else NearestPrototype)(head.prototypes)
