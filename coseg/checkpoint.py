"""Trained weights as one safetensors file that says what they are, for every kind of model."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from coseg.errors import FileError
from coseg.io.atomic import atomic_write

VERSION = 2


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A file's content.

    Attributes:
        configuration: The kind of model, such as default, paper or detector.
        settings: What that model needs to be built again, as JSON values.
        version: Of the file that this was read from.
    """

    configuration: str
    settings: Mapping[str, Any]
    tensors: Mapping[str, Tensor]
    version: int = VERSION

    def save(self, path: Path) -> None:
        about = {**self.settings, "version": self.version, "configuration": self.configuration}
        tensors = {name: value.detach().cpu().contiguous() for name, value in self.tensors.items()}
        with atomic_write(path) as file:
            file.write(save(tensors, {"fspcs": json.dumps(about)}))


def configuration_of(path: Path) -> str:
    """The kind of model in a file, without reading its tensors."""
    with _blaming(path):
        return _header(path)[0]


@contextmanager
def open_checkpoint(path: Path, *accepted: str) -> Iterator[Checkpoint]:
    """Read a file of an accepted configuration. If the block finds that it does not fit, it is damaged."""
    with _blaming(path):
        configuration, version, settings = _header(path)
        if configuration not in accepted:
            raise FileError(
                f"{path}: holds {configuration} weights, where {' or '.join(accepted)} weights are needed. "
                "Give another file."
            )
        yield Checkpoint(configuration, settings, load_file(path), version)


def _header(path: Path) -> tuple[str, int, dict[str, Any]]:
    with safe_open(path, "pt") as file:
        about = json.loads(file.metadata()["fspcs"])
    if about["version"] > VERSION:
        raise FileError(f"{path}: these weights were written by a later fspcs. Upgrade it.")
    version = about.pop("version")
    return "default" if version == 1 else about.pop("configuration"), version, about


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise FileError(f"{path}: missing, damaged or not fspcs weights. Check the path.") from error
