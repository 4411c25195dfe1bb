"""Prototypical VoteNet (Zhao and Qi, NeurIPS 2022), and the networks that it is compared with."""

from dataclasses import dataclass

from torch import Tensor, nn

from coseg.detector.backbone import Backbone, Seeds, SetAbstraction, pool
from coseg.detector.bank import PrototypeBank
from coseg.detector.coding import BoxCoder
from coseg.detector.config import NetworkConfig
from coseg.detector.heads import Head, MetaHead
from coseg.detector.voting import VoteModule
from coseg.pointops.batched import Clouds, farthest, gather


@dataclass(frozen=True, eq=False)
class Proposals:
    """P groups of k votes in each of B scenes, and what led to them."""

    seeds: Seeds
    votes: Tensor  # (B, S, 3) metres
    centres: Tensor  # (B, P, 3) metres
    features: Tensor  # (B, P, width)
    grouped: Tensor  # (B x P, k, width) before pooling
    voters: Tensor  # (B x P, k) which of the B x S seeds cast each grouped vote


class Network(nn.Module):
    """`propose` needs no class. `head` then judges the proposals, given the classes' tokens."""

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__()
        self.config = config
        prototypical, width = config.method == "prototypical", config.seed_width
        bank = PrototypeBank(config.bank_size, width, assignment=config.assignment, momentum=config.momentum)
        self.backbone = Backbone(config.levels, width)
        self.voting = VoteModule(width, bank if prototypical else None)
        self.grouping = SetAbstraction(config.proposals, width)
        self.coder = BoxCoder(classes, config.heading_bins)
        width, code = config.proposals.widths[-1], sum(self.coder.widths)
        self.head = (
            MetaHead(width, code)
            if config.method == "meta"
            else Head(width, classes, code, attends=prototypical)
        )

    def propose(self, points: Tensor) -> Proposals:
        """For (B, N, 3) points in random order, in metres, with the floor at z = 0."""
        seeds = self.backbone(points)
        votes, features = self.voting(seeds.positions, seeds.features)
        clouds, counts = Clouds.of(votes), [self.config.proposals.centres] * len(points)
        # Training spreads the groups over the votes, and detection over the seeds.
        chosen = farthest(clouds, counts) if self.training else clouds.heads(counts)
        centres = gather(clouds.points, chosen).view(len(points), -1, 3)
        grouped, voters = self.grouping(clouds, features.flatten(0, 1), Clouds.of(centres))
        return Proposals(
            seeds, votes, centres, pool(grouped).unflatten(0, (len(points), -1)), grouped, voters
        )
