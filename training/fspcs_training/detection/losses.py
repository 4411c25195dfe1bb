"""VoteNet's losses, with the weights of Prototypical VoteNet."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot, smooth_l1_loss

from coseg.detector.coding import BoxCoder, pick
from coseg.detector.heads import Verdicts
from coseg.detector.network import Proposals
from fspcs_training.detection.scenes import Batch

POSITIVE, NEGATIVE = 0.3, 0.6  # metres from a proposal to the nearest true centre; between them, ignored
_FAR = 1e6


def detection_losses(
    proposals: Proposals, verdicts: Verdicts, batch: Batch, coder: BoxCoder
) -> dict[str, Tensor]:
    """The weighted terms by name. A term with nothing to average over is zero."""
    gaps, nearest = squared_gaps(proposals.centres.detach(), batch).min(dim=2)
    positive, negative = gaps < POSITIVE**2, gaps > NEGATIVE**2
    boxes = batch.boxes.take_along_dim(nearest[..., None], dim=1)
    classes = batch.classes.gather(1, nearest).clamp(min=0)

    balance = torch.tensor([0.2, 0.8], device=gaps.device)
    objectness = cross_entropy(verdicts.objectness.mT, positive.long(), balance, reduction="none")
    # Meta VoteNet has no box for a class that the scene's episode left out.
    answered = pick(verdicts.logits, classes).isfinite()
    boxed = positive & answered

    code = coder.split(verdicts.box_as(classes))
    centre_gaps = squared_gaps(proposals.centres + code.shift, batch)
    heading, turn = coder.heading(boxes[..., 6])
    turn_error = smooth_l1_loss(pick(code.heading_residuals, heading), turn, reduction="none")
    stretch = coder.size_residual(boxes[..., 3:6], classes)
    size_error = smooth_l1_loss(pick(code.size_residuals, classes), stretch, reduction="none").sum(dim=-1)
    return {
        "vote": 10 * _vote_loss(proposals, batch),
        "objectness": 5 * _mean(objectness, positive | negative),
        "centre": 10 * _mean(centre_gaps.amin(dim=2), boxed)
        + 10 * _mean(centre_gaps.amin(dim=1), batch.classes >= 0),
        "heading": _mean(_choice(code.heading_logits, heading) + 10 * turn_error, boxed),
        "size": _mean(_choice(code.size_logits, classes) + 10 / 3 * size_error, boxed),
        "class": _mean(_class_loss(verdicts, classes), positive),
    }


def squared_gaps(places: Tensor, batch: Batch) -> Tensor:
    """(B, P, M) from (B, P, 3) places to the centres of the true boxes; huge to the padding."""
    gaps = (places[:, :, None] - batch.boxes[:, None, :, :3]).square().sum(dim=-1)
    return gaps.masked_fill(batch.classes[:, None] < 0, _FAR)


def _vote_loss(proposals: Proposals, batch: Batch) -> Tensor:
    owners = batch.owners_of(proposals.seeds.rows)
    errors = (proposals.votes[:, :, None] - batch.boxes.flatten(0, 1)[owners, :3]).abs().sum(dim=-1)
    return _mean(errors.masked_fill(owners < 0, _FAR).amin(dim=-1), owners[..., 0] >= 0)


def _class_loss(verdicts: Verdicts, classes: Tensor) -> Tensor:
    if not verdicts.per_class:
        return _choice(verdicts.logits, classes)
    asked = verdicts.logits.isfinite()
    answers = one_hot(classes, asked.shape[-1]).float()
    errors = binary_cross_entropy_with_logits(verdicts.logits.where(asked, 0), answers, reduction="none")
    return (errors * asked).sum(dim=-1)


def _choice(logits: Tensor, right: Tensor) -> Tensor:
    return cross_entropy(logits.mT, right, reduction="none")


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return values.where(counted, 0).sum() / counted.sum().clamp(min=1)
