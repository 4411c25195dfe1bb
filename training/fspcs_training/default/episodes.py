"""What the head learns from: episodes of simulated annotators."""

from collections.abc import Collection, Iterator, Sequence
from itertools import cycle

import numpy as np
import torch
from torch import Tensor

from coseg.head.correlation import Correlator
from coseg.head.network import Head
from coseg.head.prototypes import Prototypes
from fspcs_training.default.annotator import Annotator, truth
from fspcs_training.default.curriculum import Curriculum
from fspcs_training.default.loop import Losses
from fspcs_training.default.room import Room

_ANNOTATORS = 16


def head_losses(
    head: Head, rooms: list[Room], families: Sequence[Collection[int]], hardship: float
) -> Losses:
    """Several annotators take turns. `Curriculum` describes the arguments."""

    def losses(rng: np.random.Generator) -> Iterator[Tensor]:
        curriculum = Curriculum(rooms, families, hardship, rng)
        return map(next, cycle([_episodes(head, curriculum) for _ in range(_ANNOTATORS)]))

    return losses


def _episodes(head: Head, curriculum: Curriculum) -> Iterator[Tensor]:
    """Losses without end. An annotator who paints lasts several episodes, correcting each answer."""
    rng = curriculum.rng
    while True:
        annotator, style = curriculum.annotator(), rng.random()
        if style < 0.55:
            (annotator.label_all if style < 0.33 else annotator.label_block)()
            yield _episode(head, curriculum, annotator, at_home=rng.random() < 0.2, away=True)
            continue
        for number in annotator.rejected:
            annotator.stroke(number)
        for turn in range(rng.integers(2, 10)):
            yield _episode(head, curriculum, annotator, at_home=True, away=rng.random() < 0.1 + 0.1 * turn)
            for _ in range(rng.integers(1, 2 + turn * len(annotator.concepts))):
                annotator.stroke()


def _episode(
    head: Head, curriculum: Curriculum, annotator: Annotator, *, at_home: bool, away: bool
) -> Tensor:
    """Learn as `Segmenter.learn` does, then segment the painted room, two others, or all three."""
    rng, home, concepts = curriculum.rng, annotator.room, annotator.concepts
    paint, losses, shown = annotator.paint(), [], [home]
    others: list[Prototypes] = []
    fully = paint.touched.mean() > 0.5
    for _ in range(rng.choice([0, 1, 2, 2, 3] if fully else [0] * 6 + [1, 2])):
        shown.append(curriculum.another_room(shown, concepts, concepts[rng.integers(len(concepts))]))
        others += _further_shot(head, Annotator(shown[-1], concepts, rng), fully)

    if at_home:
        logits = head.painted(paint, others)
        losses.append(_loss(head, logits, _targets(home, annotator.truth, len(concepts)), painted=True))
        annotator.found = logits.argmax(dim=1).numpy()[home.encoded.superpoint_of_row]
    if away:
        correlator = Correlator(Prototypes.pool([head.prototypes(paint), *others]), head.device)
        # Scored as one, so that finding a class where there is none costs what it would cost a user.
        queries = [curriculum.another_room(shown, concepts, wanted) for wanted in (concepts[0], None)]
        logits = torch.cat([head(room.encoded.superpoints, correlator) for room in queries])
        targets = torch.cat([_targets(room, truth(room, concepts), len(concepts)) for room in queries])
        losses.append(_loss(head, logits, targets, painted=False))
    return torch.stack(losses).sum()


def _further_shot(head: Head, annotator: Annotator, fully: bool) -> list[Prototypes]:
    if fully:
        annotator.label_all()
    else:
        for number in annotator.rng.integers(1, len(annotator.concepts) + 1, 5):
            annotator.stroke(number)
    paint = annotator.paint()
    return [head.prototypes(paint)] if paint.touched.any() else []


def _targets(room: Room, labels: np.ndarray, classes: int) -> Tensor:
    """(S, 1 + classes) rows of each label in each superpoint."""
    return torch.tensor(
        np.column_stack([room.encoded.count(labels == k) for k in range(classes + 1)])
    ).float()


def _loss(head: Head, logits: Tensor, targets: Tensor, *, painted: bool) -> Tensor:
    """Cross-entropy, scaled to the classes' size so that small ones matter too, plus soft IoU.

    Confidence is fitted beside them by plain cross-entropy, which has no say in the logits.
    """
    honesty = -(targets * head.confidence(logits.detach(), painted).log_softmax(dim=1)).sum() / targets.sum()
    sizes = targets[:, 1:].sum(dim=0)
    entropy = -(targets * logits.log_softmax(dim=1)).sum() / (sizes.sum() + 0.03 * targets.sum())
    chance = logits.softmax(dim=1)[:, 1:]
    both = (chance * targets[:, 1:]).sum(dim=0)
    either = targets.sum(dim=1) @ chance + sizes - both
    return 0.3 * entropy + 1 - ((both + 1) / (either + 1)).mean() + 0.1 * honesty
