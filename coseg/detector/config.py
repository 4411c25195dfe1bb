"""The detector's settings. The defaults are the paper's, for ScanNet."""

from dataclasses import dataclass
from typing import Literal

from coseg.detector.bank import Assignment

# "votenet" has neither PVM nor PHM. "knn" is that network too, but it names each object after the
# most similar training object. "meta" multiplies each proposal by each class's prototype.
Method = Literal["prototypical", "meta", "knn", "votenet"]


@dataclass(frozen=True)
class Level:
    """A set abstraction: each of `centres` points pools `neighbours` within `radius` metres."""

    centres: int
    radius: float
    neighbours: int
    widths: tuple[int, ...]


@dataclass(frozen=True)
class NetworkConfig:
    """
    Attributes:
        points: How many points of a scene are read.
        levels: Three or more, ever fewer centres. Those of the third from last are the seeds.
        seed_width: Of seeds, votes and the bank's prototypes.
        proposals: How votes are grouped.
        heading_bins: 1 for boxes that lie along the walls.
        shots: Examples that make up a class's prototype.
        span: Metres. A wider scene is detected piece by piece.
    """

    method: Method = "prototypical"
    points: int = 40_000
    levels: tuple[Level, ...] = (
        Level(2048, 0.2, 64, (64, 64, 128)),
        Level(1024, 0.4, 32, (128, 128, 256)),
        Level(512, 0.8, 16, (128, 128, 256)),
        Level(256, 1.2, 16, (128, 128, 256)),
    )
    seed_width: int = 256
    bank_size: int = 120
    assignment: Assignment = "hard"
    proposals: Level = Level(256, 0.3, 16, (128, 128, 128))
    heading_bins: int = 1
    shots: int = 3
    span: float = 12.0
