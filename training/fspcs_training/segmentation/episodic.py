"""The second stage: the whole network learns from episodes of base classes."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from coseg import CosegError
from coseg.models.paper_network import PaperNetwork
from fspcs_training.segmentation.episodes import Drawn, Sampler, truth_of
from fspcs_training.segmentation.learner import EpisodicLoss
from fspcs_training.segmentation.metrics import Overlaps
from fspcs_training.settings import Settings
from fspcs_training.trainer import Job, Schedule


class Episodic(Settings, frozen=True):
    """docs/paper.md describes each setting."""

    schedule: Schedule
    episodes: PositiveInt = 400
    held_out: NonNegativeInt = 1
    validation_episodes: PositiveInt = 200
    background_weight: PositiveFloat = 0.1
    ignore_novel: bool = True
    any_query: float = Field(0.0, ge=0, le=1)


def split_classes(sampler: Sampler, held_out: int) -> tuple[list[int], list[int]]:
    """The base classes that episodes train on, and those that pick the checkpoint.

    The latter are the middling ones by their number of blocks: the commonest would be missed, and the
    rarest would judge by chance.
    """
    usable = sampler.usable(sampler.blocks.base(sampler.setting.fold))
    if len(usable) < held_out + sampler.setting.ways:
        raise CosegError(
            f"episodic.held_out: {held_out} of {len(usable)} base classes leaves too few to train on. "
            "Lower it; with 0, the last weights are the result."
        )
    ranked, first = sorted(usable, key=lambda key: len(sampler.blocks.eligible[key])), len(usable) - held_out
    held = ranked[first // 2 : first // 2 + held_out]
    return [key for key in usable if key not in held], held


def episodic_job(network: PaperNetwork, sampler: Sampler, stage: Episodic, settings: dict) -> Job:
    blocks, plain = sampler.blocks, replace(sampler, augmentation=None)
    targets, held = split_classes(sampler, stage.held_out)
    ignored = [*blocks.novel(sampler.setting.fold), *held] if stage.ignore_novel else []
    learner = EpisodicLoss(network, blocks.names, ignored=ignored, background_weight=stage.background_weight)

    def validate() -> dict[str, float]:
        rng, overlaps = np.random.default_rng(stage.schedule.seed), Overlaps()
        for number in range(max(stage.validation_episodes, len(held))):
            others = rng.choice(targets, sampler.setting.ways - 1, replace=False)
            classes = rng.permutation([held[number % len(held)], *others]).tolist()
            drawn = plain.draw(plain.episode(classes, rng))
            overlaps.add(drawn.classes, truth_of(drawn), learner.predict(drawn))
        return {"held_out_miou": overlaps.mean(held)}

    episodes = _Episodes(sampler, targets, stage.any_query)
    return Job(learner, episodes, stage.episodes, network.save, settings, validate if held else None)


@dataclass(frozen=True, eq=False)
class _Episodes:
    sampler: Sampler
    classes: list[int]
    any_query: float

    def __call__(self, rng: np.random.Generator, epoch: int, index: int) -> Drawn:
        sampler = self.sampler
        episode = sampler.episode(rng.choice(self.classes, sampler.setting.ways, replace=False).tolist(), rng)
        if rng.random() < self.any_query:
            blocks = [[int(rng.integers(len(sampler.blocks.scenes))), *way[1:]] for way in episode.blocks]
            episode = episode._replace(blocks=blocks)
        return sampler.draw(episode)
