"""The settings that shape a detector. The ready configurations of `fspcs train` give their values."""

from typing import Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from coseg.detector.bank import Assignment
from coseg.detector.layers import HEADS

# "votenet" has neither PVM nor PHM. "knn" is that network too, but it names each object after the
# most similar training object. "meta" multiplies each proposal by each class's prototype.
Method = Literal["prototypical", "meta", "knn", "votenet"]


class Level(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A set abstraction: each of `centres` points pools `neighbours` within `radius` metres."""

    centres: PositiveInt
    radius: PositiveFloat
    neighbours: PositiveInt
    widths: tuple[PositiveInt, ...] = Field(min_length=1)


class NetworkConfig(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """
    Attributes:
        points: How many points of a scene are read.
        levels: Of the backbone. The centres of the third from last are the seeds.
        seed_width: Of seeds, votes and the bank's prototypes.
        momentum: The share of itself that a prototype keeps at each training step.
        proposals: How votes are grouped.
        heading_bins: 1 for boxes that lie along the walls.
        shots: Labelled objects of each novel class.
        span: Metres. A wider scene is detected piece by piece.
    """

    method: Method
    points: PositiveInt
    levels: tuple[Level, ...] = Field(min_length=3)
    seed_width: PositiveInt
    bank_size: PositiveInt
    assignment: Assignment
    momentum: float = Field(ge=0, lt=1)
    proposals: Level
    heading_bins: PositiveInt
    shots: PositiveInt
    span: float = Field(ge=1)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        counts = [self.points, *(level.centres for level in self.levels)]
        if counts != sorted(counts, reverse=True) or self.proposals.centres > counts[-3]:
            raise ValueError(
                "a level or the proposals have more centres than there are points to choose from"
            )
        if self.seed_width % HEADS or self.proposals.widths[-1] % HEADS:
            raise ValueError(f"seed_width and the last of proposals.widths must be multiples of {HEADS}")
        return self
