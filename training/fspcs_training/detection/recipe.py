"""The settings of a training run."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from coseg.detector import NetworkConfig
from fspcs_training.settings import Settings
from fspcs_training.trainer import Schedule


class Augmentation(Settings, frozen=True):
    """Each of the axes in `flips` (0 for x, 1 for y) is mirrored half of the time."""

    flips: tuple[Literal[0, 1], ...]
    degrees: NonNegativeFloat
    scaling: float = Field(ge=0, lt=1)


class SupportStage(Settings, frozen=True):
    """More training on the scenes that hold the shots."""

    epochs: NonNegativeInt
    learning_rate: PositiveFloat


class Recipe(Settings, frozen=True):
    """docs/detector.md describes each setting."""

    network: NetworkConfig
    augmentation: Augmentation
    schedule: Schedule
    support_stage: SupportStage
    ways: PositiveInt
    batch: int = Field(ge=2)  # the scenes of a batch are each other's support
    repeats: PositiveInt
    extra_copies: NonNegativeInt
    one_shot_copies: NonNegativeInt
    fold: NonNegativeInt = 0
    few_shot: bool = True
    imbalance: float = Field(1, ge=1)
    label_seed: NonNegativeInt = 0
