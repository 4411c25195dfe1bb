"""Each seed votes for the centre of its object."""

from torch import Tensor, nn
from torch.nn.functional import normalize

from coseg.detector.bank import PrototypeBank
from coseg.detector.layers import MLP, PrototypeAttention


class VoteModule(nn.Module):
    """The prototypical vote module (PVM); without a bank, VoteNet's own. `width` is a multiple of 4."""

    def __init__(self, width: int, bank: PrototypeBank | None) -> None:
        super().__init__()
        self.bank = bank
        self.attention = PrototypeAttention(width) if bank else None
        self.layers = nn.Sequential(MLP(width, width, width), nn.Linear(width, 3 + width))

    def forward(self, positions: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """(B, S, 3) positions in metres and (B, S, width) unit features of the votes of such seeds."""
        refined = features
        if self.bank and self.attention:
            # All scenes read the same bank, so they go as one sequence.
            refined = self.attention(features.flatten(0, 1)[None], self.bank.prototypes[None])
        change = self.layers(refined).view(*features.shape[:2], -1)
        return positions + change[..., :3], normalize(features + change[..., 3:], dim=-1)
