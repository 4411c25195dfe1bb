"""Trained weights as one safetensors file that carries its own configuration."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from coseg.encoders.views import Projection
from coseg.errors import FileError
from coseg.head.network import Head, HeadConfig
from coseg.io.atomic import atomic_write

VERSION = 1


@dataclass(frozen=True, eq=False)
class Checkpoint:
    head: Head
    projection: Projection
    image_model: str

    def save(self, path: Path) -> None:
        tensors = {f"head.{name}": value.cpu() for name, value in self.head.state_dict().items()}
        tensors |= {name: torch.tensor(value).contiguous() for name, value in asdict(self.projection).items()}
        about = {"version": VERSION, "image_model": self.image_model, "head": asdict(self.head.config)}
        with atomic_write(path) as file:
            file.write(save(tensors, {"fspcs": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with safe_open(path, "pt") as file:
                about = json.loads(file.metadata()["fspcs"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            if about["version"] > VERSION:
                raise FileError(f"{path}: these weights were written by a later fspcs. Upgrade it.")
            projection = Projection(tensors.pop("mean").numpy(), tensors.pop("matrix").numpy())
            head = Head(HeadConfig(**about["head"]))
            head.load_state_dict({name.removeprefix("head."): value for name, value in tensors.items()})
        except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise FileError(f"{path}: missing, damaged or not fspcs weights. Check the path.") from error
        return cls(head.eval(), projection, about["image_model"])
