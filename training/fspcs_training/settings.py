"""Settings from TOML files and the command line, checked before any work starts."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from coseg import CosegError, FileError

READY = Path(__file__).with_name("configs")
Kind = TypeVar("Kind", bound=BaseModel)


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A misspelt name is an error, not a setting that silently does nothing."""


def load(name: str | Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A ready configuration by name, or a .toml file. Its `extends` names another to start from."""
    path = Path(name) if Path(name).suffix.lower() == ".toml" else READY / f"{name}.toml"
    if children:
        path = children[-1].parent / path
    if path.resolve() in children:
        raise FileError(f"{path}: extends itself. Remove its `extends` line.")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        ready = ", ".join(sorted(file.stem for file in READY.glob("*.toml")))
        raise FileError(f"{name}: no such configuration. Give a .toml file, or one of {ready}.") from error
    except ValueError as error:
        raise FileError(f"{path}: is not TOML in UTF-8 ({error}). Mend it.") from error
    parent = values.pop("extends", None)
    return merged(load(str(parent), (*children, path.resolve())), values) if parent else values


def overridden(values: Mapping[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    """The values after changes such as `schedule.epochs=3`. What is not a TOML value is text."""
    for override in overrides:
        name, equals, text = override.partition("=")
        if not equals:
            raise CosegError(f"--set {override}: has no value. Write it as NAME=VALUE.")
        change: Any
        try:
            change = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            change = text
        for part in reversed(name.strip().split(".")):
            change = {part: change}
        values = merged(values, change)
    return dict(values)


def checked(kind: type[Kind], values: Mapping[str, Any]) -> Kind:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        fault = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        name = ".".join(map(str, first["loc"])) or "Settings"
        raise CosegError(
            f"{name}: {fault.removeprefix('Value error, ')}. Correct the configuration or the option."
        ) from error


def merged(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The values with the changes, table by table."""
    result = dict(values)
    for name, value in changes.items():
        nested = isinstance(value, dict) and isinstance(values.get(name), dict)
        result[name] = merged(values[name], value) if nested else value
    return result
