"""From the features of proposals to objectness, class and box."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from coseg.detector.coding import pick
from coseg.detector.layers import MLP, PrototypeAttention
from coseg.detector.prototypes import ClassTokens


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What a head makes of P proposals in each of B scenes.

    Attributes:
        features: (B, P, width) what the outputs were read from.
        objectness: (B, P, 2) logits: background, object.
        logits: (B, P, C); -inf for a class that was not asked about.
        boxes: (B, P, code) if the classes compete. If each is asked about in turn, (B, P, C, code).
    """

    features: Tensor
    objectness: Tensor
    logits: Tensor
    boxes: Tensor

    @property
    def per_class(self) -> bool:
        return self.boxes.dim() == 4

    def probabilities(self) -> Tensor:
        return self.logits.sigmoid() if self.per_class else self.logits.softmax(dim=-1)

    def box_as(self, classes: Tensor) -> Tensor:
        """(B, P, code): each proposal's box, taking it to be of these (B, P) classes."""
        return pick(self.boxes, classes) if self.per_class else self.boxes


class Head(nn.Module):
    """The prototypical head module (PHM); unless it `attends` to the class tokens, VoteNet's own head."""

    def __init__(self, width: int, classes: int, code: int, *, attends: bool) -> None:
        super().__init__()
        self.attention = PrototypeAttention(width, attention_dropout=0.1) if attends else None
        self.layers = MLP(width, width, width)
        self.classifier, self.regressor = nn.Linear(width, 2 + classes), nn.Linear(width, code)

    def forward(self, features: Tensor, classes: ClassTokens) -> Verdicts:
        if self.attention:
            absent = ~classes.present.repeat_interleave(classes.tokens.shape[2], dim=1)
            features = self.attention(features, classes.tokens.flatten(1, 2), absent)
        features = self.layers(features)
        logits = self.classifier(features).float()
        return Verdicts(features, logits[..., :2], logits[..., 2:], self.regressor(features))


class MetaHead(nn.Module):
    """Meta VoteNet: each proposal times each class's prototype gives a yes or no, and a box."""

    def __init__(self, width: int, code: int) -> None:
        super().__init__()
        self.objectness = nn.Sequential(MLP(width, width, width), nn.Linear(width, 2))
        self.layers = MLP(width, width, width)
        self.classifier, self.regressor = nn.Linear(width, 1), nn.Linear(width, code)

    def forward(self, features: Tensor, classes: ClassTokens) -> Verdicts:
        scene, asked = classes.present.nonzero(as_tuple=True)
        products = self.layers(features.index_select(0, scene) * classes.tokens[scene, asked, :1])
        shape = (*classes.present.shape, features.shape[1])
        logits = torch.full(shape, -torch.inf, device=features.device)
        boxes = products.new_zeros(*shape, self.regressor.out_features)
        logits[scene, asked] = self.classifier(products)[..., 0].float()
        boxes[scene, asked] = self.regressor(products)
        objectness = self.objectness(features).float()
        return Verdicts(features, objectness, logits.transpose(1, 2), boxes.transpose(1, 2))
