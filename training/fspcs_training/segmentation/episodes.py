"""N-way K-shot episodes: which blocks they hold, and which points of those the network sees."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat
from scipy.spatial.transform import Rotation

from coseg import CosegError, FileError
from coseg.encoders.stratified.blocks import thin, to_inputs
from coseg.models.paper_network import Setting
from coseg.sampling import biased_sample
from fspcs_training.prepared import write_json
from fspcs_training.segmentation.blocks import Blocks
from fspcs_training.settings import Settings

VERSION = 1  # of cached episodes
IGNORED = -1
_TEST_SEED = 123


class Augmentation(Settings, frozen=True):
    """Besides turning and scaling. `jitter` is in block widths; `colourless` is a share of blocks."""

    jitter: NonNegativeFloat = 0.0
    colourless: float = Field(default=0.2, ge=0, le=1)

    def __call__(self, block: np.ndarray, rng: np.random.Generator) -> None:
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix() * rng.uniform(0.8, 1.2)
        block[:, :3] = block[:, :3] @ turn.T
        if self.jitter:
            block[:, :3] += self.jitter * rng.standard_normal((len(block), 3)).clip(-4, 4)
        block[:, 3:6] *= rng.random() >= self.colourless


class Episode(NamedTuple):
    """For each of N class ids, K + 1 blocks, the query first. `seed` decides which points are sampled."""

    classes: Sequence[int]
    blocks: Sequence[Sequence[int]]
    seed: int


class Sample(NamedTuple):
    """A block's (n, 6) network inputs, and its (n,) int64 labels as the dataset has them."""

    inputs: np.ndarray
    labels: np.ndarray


class Drawn(NamedTuple):
    """An episode's points: a query for each class, and K supports."""

    classes: Sequence[int]
    queries: list[Sample]
    supports: list[list[Sample]]

    def samples(self) -> list[Sample]:
        """The queries, and then the supports way by way."""
        return [*self.queries, *(shot for way in self.supports for shot in way)]


@dataclass(frozen=True, eq=False)
class Sampler:
    blocks: Blocks
    setting: Setting
    augmentation: Augmentation | None = None

    def usable(self, classes: Sequence[int]) -> list[int]:
        """Those with enough blocks for an episode, whichever blocks its other classes have taken."""
        ways, needed = self.setting.ways, self.setting.ways * (self.setting.shots + 1)
        usable = [key for key in classes if len(self.blocks.eligible[key]) >= needed]
        if len(usable) < ways:
            names = ", ".join(self.blocks.names[key] for key in classes) or "no class at all"
            raise CosegError(
                f"{self.blocks.folder}: needs {ways} classes with {needed} blocks each, but has "
                f"{len(usable)} among {names}. Label more scenes, or change the folds, ways or shots."
            )
        return usable

    def episode(self, classes: Sequence[int], rng: np.random.Generator) -> Episode:
        chosen: list[list[int]] = []
        for key in classes:
            free = np.setdiff1d(self.blocks.eligible[key], [index for way in chosen for index in way])
            chosen.append(rng.choice(free, self.setting.shots + 1, replace=False).tolist())
        return Episode(list(classes), chosen, int(rng.integers(2**32)))

    def test_episodes(self, count: int) -> list[Episode]:
        """`count` for each choice of the fold's novel classes, drawn once and kept with the data."""
        fold, ways, shots = self.setting.fold, self.setting.ways, self.setting.shots
        path = self.blocks.folder / "episodes" / f"fold{fold}-{ways}way-{shots}shot-{count}-v{VERSION}.json"
        if not path.exists():
            rng = np.random.default_rng(_TEST_SEED)
            choices = combinations(self.usable(self.blocks.novel(fold)), ways)
            write_json(path, {"episodes": [self.episode(c, rng) for c in choices for _ in range(count)]})
        try:
            return [Episode(*episode) for episode in json.loads(path.read_bytes())["episodes"]]
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise FileError(f"{path}: is damaged. Delete it, and the episodes are drawn again.") from error

    def draw(self, episode: Episode) -> Drawn:
        rng = np.random.default_rng(episode.seed)
        ways = [
            [self.sample(index, key, rng) for index in blocks]
            for key, blocks in zip(episode.classes, episode.blocks, strict=True)
        ]
        return Drawn(episode.classes, [way[0] for way in ways], [way[1:] for way in ways])

    def sample(self, index: int, target: int, rng: np.random.Generator) -> Sample:
        """One block. Only biased sampling looks at the `target` class."""
        block, setting = self.blocks[index], self.setting
        block[:, :3] = (block[:, :3] - block[:, :3].min(axis=0)) / self.blocks.width
        if self.augmentation:
            self.augmentation(block, rng)
        if setting.sampling == "biased":  # shuffled, or the order would tell the class as well
            rows = rng.permutation(biased_sample(block[:, 6] == target, setting.points, rng))
        else:
            rows = thin(block[:, :3], setting.voxel, setting.points, rng)
        return Sample(to_inputs(block[rows, :3], block[rows, 3:6]), block[rows, 6].astype(np.int64))


def numbered(labels: np.ndarray, classes: Sequence[int]) -> np.ndarray:
    """(n,) 1.. by a label's place among `classes`, 0 for other labels, and IGNORED where there is none."""
    places = (labels[:, None] == np.array(classes)) @ np.arange(1, len(classes) + 1)
    return np.where(labels < 0, IGNORED, places)


def truth_of(drawn: Drawn) -> np.ndarray:
    """The `numbered` labels of all queries' points."""
    return numbered(np.concatenate([query.labels for query in drawn.queries]), drawn.classes)
