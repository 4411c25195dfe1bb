"""The default configuration's trained parts, and their file."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from coseg.checkpoint import Checkpoint, open_checkpoint
from coseg.encoders.context.network import ContextConfig, ContextNetwork
from coseg.encoders.views import Projection
from coseg.head.network import Head, HeadConfig


@dataclass(frozen=True, eq=False)
class DefaultWeights:
    """`context` is None in weights that come from a file of version 1."""

    head: Head
    context: ContextNetwork | None
    projection: Projection
    image_model: str

    @property
    def encoder_digest(self) -> str:
        """Of the parts that shape an encoding."""
        digest = hashlib.sha256(self.projection.matrix.tobytes())
        for tensor in self.context.parameters() if self.context else ():
            digest.update(tensor.detach().numpy().tobytes())
        return digest.hexdigest()[:8]

    def save(self, path: Path) -> None:
        tensors = self.head.state_dict(prefix="head.")
        tensors |= {name: torch.tensor(value) for name, value in asdict(self.projection).items()}
        settings = {"image_model": self.image_model, "head": asdict(self.head.config)}
        if self.context:
            tensors |= self.context.state_dict(prefix="context.")
            settings["context"] = asdict(self.context.config)
        Checkpoint("default", settings, tensors).save(path)

    @classmethod
    def load(cls, path: Path) -> "DefaultWeights":
        with open_checkpoint(path, "default") as checkpoint:
            return cls.from_checkpoint(checkpoint)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "DefaultWeights":
        tensors, settings = checkpoint.tensors, checkpoint.settings

        def part(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}

        head, context = Head(HeadConfig(**settings["head"])), None
        head.load_state_dict(
            _from_version_1(part("head."), head) if checkpoint.version == 1 else part("head.")
        )
        if "context" in settings:
            context = ContextNetwork(ContextConfig(**settings["context"])).eval()
            context.load_state_dict(part("context."))
        projection = Projection(tensors["mean"].numpy(), tensors["matrix"].numpy())
        return cls(head.eval(), context, projection, settings["image_model"])


def _from_version_1(old: dict[str, Tensor], head: Head) -> dict[str, Tensor]:
    """The same function: every input that version 1 lacks gets no weight, and logits stay as they are."""
    new = {name: torch.zeros_like(value) for name, value in head.state_dict().items()} | old
    before = {
        "project.0.weight": [5, *[35] * 6, 38, 42, 42, *[52] * 6, *[62] * 6],
        "conductance.0.weight": [7],
    }
    for name, columns in before.items():
        new[name] = torch.from_numpy(np.insert(old[name].numpy(), columns, 0, axis=1))
    new["confidence.laws"] += 5
    return new
