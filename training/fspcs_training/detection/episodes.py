"""One training step: every scene of a batch is a query, and the others are its support."""

import torch
from torch import Tensor, nn

from coseg.detector.network import Network, Proposals
from coseg.detector.prototypes import ClassTokens, class_tokens, object_features
from fspcs_training.detection.losses import detection_losses
from fspcs_training.detection.scenes import Batch


class EpisodicLoss(nn.Module):
    """The losses of a batch in which each scene is shown `ways` classes. It also updates the bank."""

    def __init__(self, network: Network, ways: int) -> None:
        super().__init__()
        self.network, self.ways = network, ways

    def forward(self, batch: Batch, epoch: int) -> dict[str, Tensor]:
        network, batch = self.network, batch.to(self.network.coder.templates.device)
        proposals = network.propose(batch.points)
        if bank := network.voting.bank:
            owner = batch.owners_of(proposals.seeds.rows)[..., 0]
            bank.update(proposals.seeds.features, batch.classes.flatten()[owner].where(owner >= 0, -1))
        objects, features = supports(proposals, batch)
        count = len(network.coder.templates)
        tokens = draw_episodes(batch.classes, objects, features, count, self.ways, network.config.shots)
        return detection_losses(proposals, network.head(proposals.features, tokens), batch, network.coder)


def supports(proposals: Proposals, batch: Batch) -> tuple[Tensor, Tensor]:
    """(n,) those of the B x M boxes that have a feature, and the (n, width) features."""
    owner = batch.owners_of(proposals.seeds.rows)[..., 0]
    return object_features(proposals.grouped, proposals.voters, owner.flatten())


def draw_episodes(
    classes: Tensor, objects: Tensor, features: Tensor, count: int, ways: int, shots: int
) -> ClassTokens:
    """Give each scene its own classes, topped up to `ways`, with shots from other scenes if there are any.

    Args:
        classes: (B, M) of the boxes, each below `count`; -1 on padding.
        objects: (n,) which of the B x M boxes can be shots.
        features: (n, width) theirs.
    """
    every, scenes = (torch.arange(n, device=classes.device) for n in (count, len(classes)))
    members = classes.flatten()[objects] == every[:, None]
    elsewhere = members & (objects // classes.shape[1] != scenes[:, None, None])
    eligible = torch.where(elsewhere.any(dim=-1, keepdim=True), elsewhere, members)

    contained = (classes[:, None] == every[:, None]).any(dim=-1)
    priority = (1 + contained + torch.rand_like(contained, dtype=torch.float32)) * members.any(dim=-1)
    shown = torch.zeros_like(contained).scatter(1, priority.topk(min(ways, count)).indices, True)
    preference = (1 + torch.rand_like(eligible, dtype=torch.float32)) * (eligible & shown[..., None])
    return class_tokens(features, preference, shots)
