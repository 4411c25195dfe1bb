"""The frozen image model, which turns pictures into a grid of features."""

import hashlib
import json
import os
import re
import threading
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from coseg.encoders.views.dinov2 import Dinov2
from coseg.encoders.views.precision import IntegerLinear, MakeLinear, fastest_linear
from coseg.errors import ImageModelError

DEFAULT_IMAGE_MODEL = "facebook/dinov2-base"
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ImageModel:
    """A DINOv2 model, by hub name or folder, loaded when it is first needed.

    Attributes:
        batch: How many pictures to show it at once.
    """

    def __init__(self, name: str | Path, device: torch.device) -> None:
        self.name, self.device, self.batch = str(name), device, 2 if device.type == "cpu" else 32
        self._network: Dinov2 | None = None
        self._loading = threading.Lock()

    @property
    def identity(self) -> str:
        """The hub name; for a folder, a digest of its weights' ends, wherever it is kept."""
        weights = Path(self.name, _WEIGHTS)
        if not weights.is_file():
            return self.name
        with weights.open("rb") as file:
            start = file.read(2**20)
            file.seek(-len(start), os.SEEK_END)
            return hashlib.sha256(start + file.read()).hexdigest()[:16]

    def load(self) -> Dinov2:
        """Fetch and load the weights, or raise `ImageModelError`."""
        with self._loading:
            self._network = self._network or self._open(fastest_linear(self.device))
            return self._network

    @torch.inference_mode()
    def __call__(self, images: Tensor) -> Tensor:
        """(B, 3, H, H) images in 0..1 to (B, G, G, D) float16 patch features."""
        images = images.to(self.device)
        mean, std = images.new_tensor([_MEAN, _STD])[..., None, None]
        return self.load()((images - mean) / std).half()

    @torch.inference_mode()
    def _open(self, linear: MakeLinear) -> Dinov2:
        config, stored = self._read()
        try:
            network = Dinov2(config, lambda name: stored[name].to(self.device).float(), linear)
        except KeyError as error:
            raise ImageModelError(
                f"{self.name}: is no DINOv2 model. Use one, or leave out --image-model."
            ) from error
        if linear is IntegerLinear:
            network(_blotches())
        return network

    def _read(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        try:
            folder = Path(self.name) if Path(self.name).is_dir() else _download(self.name)
            config, stored = json.loads((folder / _CONFIG).read_bytes()), load_file(folder / _WEIGHTS)
        except Exception as error:  # the hub, its HTTP client and safetensors share no base class
            raise ImageModelError(
                f"The image model {self.name} cannot be loaded ({type(error).__name__}). Go online once, or "
                f"put {_CONFIG} and {_WEIGHTS} from huggingface.co/{DEFAULT_IMAGE_MODEL} in a folder "
                "and pass --image-model FOLDER."
            ) from error
        # A classifier has the same weights under a prefix.
        return config, {re.sub(r"^dinov2\w*\.", "", name): values for name, values in stored.items()}


def _download(name: str) -> Path:
    """Once both files are here, the hub is never asked again: work goes on offline."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    config, weights = (try_to_load_from_cache(name, file) for file in (_CONFIG, _WEIGHTS))
    if isinstance(config, str) and isinstance(weights, str):
        return Path(config).parent
    return Path(snapshot_download(name, allow_patterns=[_CONFIG, _WEIGHTS]))


def _blotches() -> Tensor:
    """A (1, 3, 112, 112) standardised picture with detail of every size, as a photograph has."""
    generator = torch.Generator().manual_seed(0)
    layers = [torch.randn(1, 3, cells, cells, generator=generator) for cells in (2, 4, 8, 28)]
    return torch.stack([functional.interpolate(layer, size=112) for layer in layers]).sum(dim=0) / 2
