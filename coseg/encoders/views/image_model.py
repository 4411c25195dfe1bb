"""The frozen image model, which turns pictures into a grid of features."""

import hashlib
import os
import threading
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from coseg.encoders.views.integer import use_integers
from coseg.errors import ImageModelError

DEFAULT_IMAGE_MODEL = "facebook/dinov2-base"
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ImageModel:
    """A DINOv2-like vision transformer, by hub name or folder, loaded when it is first needed."""

    def __init__(self, name: str | Path, device: torch.device) -> None:
        self.name, self.device = str(name), device
        self._network: Any = None
        self._loading = threading.Lock()

    @property
    def identity(self) -> str:
        """The hub name; for a folder, a digest of its weights' ends, wherever it is kept."""
        weights = Path(self.name, "model.safetensors")
        if not weights.is_file():
            return self.name
        with weights.open("rb") as file:
            start = file.read(2**20)
            file.seek(-len(start), os.SEEK_END)
            return hashlib.sha256(start + file.read()).hexdigest()[:16]

    @property
    def width(self) -> int:
        """The length of a feature."""
        self.load()
        return self._network.config.hidden_size

    def load(self) -> None:
        """Fetch and load the weights, or raise `ImageModelError`."""
        with self._loading:
            if self._network is None:
                network = _load(self.name, _fastest_dtype(self.device)).to(self.device).eval()
                if network.dtype == torch.float32 and _has_fast_integers(self.device):
                    use_integers(network, _blotches())
                self._network = network

    @torch.inference_mode()
    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        """(B, 3, H, H) images in 0..1 to (B, G, G, D) float32 patch features."""
        self.load()
        mean, std = (images.new_tensor(values)[:, None, None] for values in (_MEAN, _STD))
        tokens = self._network(pixel_values=((images - mean) / std).to(self._network.dtype)).last_hidden_state
        grid = images.shape[-1] // self._network.config.patch_size
        return tokens[:, -grid * grid :].unflatten(1, (grid, grid)).float()


def _fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.float16
    # Where the processor has no bfloat16 instructions, emulating them is slower than float32.
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else torch.float32


def _has_fast_integers(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _blotches() -> torch.Tensor:
    """A (1, 3, 112, 112) standardised picture with detail of every size, as a photograph has."""
    generator = torch.Generator().manual_seed(0)
    layers = [torch.randn(1, 3, cells, cells, generator=generator) for cells in (2, 4, 8, 28)]
    return torch.stack([functional.interpolate(layer, size=112) for layer in layers]).sum(dim=0) / 2


def _load(name: str, dtype: torch.dtype) -> Any:
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from transformers import AutoModel
    from transformers.utils import logging

    try:
        folder = name
        if not Path(name).is_dir():
            # Once the weights are here, the hub is never asked again: work goes on offline.
            cached = try_to_load_from_cache(name, "model.safetensors")
            wanted = ["config.json", "model.safetensors"]
            folder = snapshot_download(name, allow_patterns=wanted, local_files_only=isinstance(cached, str))
        logging.disable_progress_bar()
        network = AutoModel.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
        if not hasattr(network.config, "patch_size"):
            raise ValueError("not a vision transformer")
    except Exception as error:  # the hub, its HTTP client and safetensors share no base class
        raise ImageModelError(
            f"The image model {name} cannot be loaded ({type(error).__name__}). Go online once, or put "
            f"config.json and model.safetensors from huggingface.co/{DEFAULT_IMAGE_MODEL} in a folder "
            "and pass --image-model FOLDER."
        ) from error
    return network
