"""Turning a trained network into a detector, by showing it the labelled objects that it will consult."""

import numpy as np
import torch
from torch import Tensor

from coseg.detector import Detector
from coseg.detector.network import Network, Proposals
from coseg.detector.prototypes import Examples
from fspcs_training.detection.dataset import Labels
from fspcs_training.detection.episodes import supports
from fspcs_training.detection.losses import NEGATIVE, squared_gaps
from fspcs_training.detection.scenes import Batch


@torch.no_grad()
def as_detector(network: Network, names: tuple[str, ...], labels: Labels, novel: list[int]) -> Detector:
    """Prototypical VoteNet consults the shots of the novel classes, or of all if none is novel.

    Meta VoteNet needs shots of the base classes too, KNN every training object, and VoteNet nothing.
    """
    config, device = network.eval().config, network.coder.templates.device
    most = np.zeros(len(names), int)
    match config.method:
        case "prototypical":
            most[novel or slice(None)] = config.shots
        case "meta":
            most[:] = config.shots
        case "knn":
            most = labels.counts(len(names))
    labels = labels.limited(most, seed=0)
    features = [torch.zeros(0, config.proposals.widths[-1], device=device)]
    classes = [torch.zeros(0, dtype=torch.long, device=device)]
    for index in labels.scenes_with(range(len(names))):
        batch = Batch.of([labels.scene(index).sampled(config.points, np.random.default_rng(0))]).to(device)
        proposals = network.propose(batch.points)
        objects, found = (
            _detected(network, proposals, batch) if config.method == "knn" else supports(proposals, batch)
        )
        features.append(found)
        classes.append(batch.classes[0, objects])
    return Detector(network, names, Examples(torch.cat(features), torch.cat(classes)))


def _detected(network: Network, proposals: Proposals, batch: Batch) -> tuple[Tensor, Tensor]:
    """The objects of one scene that have a proposal nearby, and what the classifier reads of the nearest."""
    gaps, nearest = squared_gaps(proposals.centres, batch)[0].min(dim=0)
    objects = (gaps < NEGATIVE**2).nonzero()[:, 0]
    return objects, network.head.layers(proposals.features[0, nearest[objects]])
