"""Episodic training of the default head."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from coseg.head.correlation import Correlator
from coseg.head.network import Head
from coseg.head.prototypes import Prototypes
from coseg.io.atomic import atomic_write
from fspcs_training.episodes import Annotator, Curriculum, truth
from fspcs_training.rooms import Room

_LEARNING_RATE = 4e-3
_SAVE_EVERY = 250
_ANNOTATORS = 16


def train(head: Head, rooms: list[Room], *, steps: int, state: Path) -> Head:
    """Train for `steps` episodes, going on from the `state` file if it exists. Returns averaged weights."""
    optimizer = torch.optim.AdamW(
        head.parameters(), _LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.02, fused=True
    )
    average = AveragedModel(head, multi_avg_fn=get_ema_multi_avg_fn(1 - min(1, 20 / steps)))
    parts: dict = {"head": head, "optimizer": optimizer, "average": average}
    done = 0
    if state.exists():
        saved = torch.load(state, weights_only=True)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    with Progress() as progress:
        task, recent = progress.add_task("Training", total=steps, completed=done), []
        for first in range(done, steps, _SAVE_EVERY):
            # Each stretch draws afresh from its own seed, so a resumed run equals an unbroken one.
            curriculum = Curriculum(rooms, np.random.default_rng(first))
            annotators = [_episodes(head, curriculum) for _ in range(_ANNOTATORS)]
            last = min(first + _SAVE_EVERY, steps)
            for step in range(first, last):
                optimizer.param_groups[0]["lr"] = _learning_rate(step, steps)
                loss = next(annotators[step % _ANNOTATORS])
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
                optimizer.step()
                average.update_parameters(head)
                recent.append(loss.item())
                progress.advance(task)
            buffer = io.BytesIO()
            torch.save({"step": last} | {name: part.state_dict() for name, part in parts.items()}, buffer)
            with atomic_write(state) as file:
                file.write(buffer.getvalue())
            progress.console.print(f"episode {last}: loss {np.mean(recent[-_SAVE_EVERY:]):.3f}")
    head.load_state_dict(average.module.state_dict())
    return head.eval()


def _learning_rate(step: int, steps: int) -> float:
    """A short warm-up, a slow decline, and a cool-down to zero over the last 30%."""
    done = step / steps
    return _LEARNING_RATE * min((step + 1) / 100, 1.02 - done / 1.8) * min(1, (1 - done) / 0.3)


def _episodes(head: Head, curriculum: Curriculum) -> Iterator[Tensor]:
    """Losses without end. An annotator who paints lasts several episodes, correcting each answer."""
    rng = curriculum.rng
    while True:
        annotator, style = curriculum.annotator(), rng.random()
        scene = annotator.room.encoded
        kinds = np.zeros(len(scene.superpoints), np.int64)
        kinds[scene.superpoint_of_row] = annotator.room.kind
        head.base.update(torch.from_numpy(scene.superpoints.features), torch.from_numpy(kinds))
        if style < 0.6:
            (annotator.label_all if style < 0.38 else annotator.label_block)()
            yield _episode(head, curriculum, annotator, at_home=rng.random() < 0.2, away=True)
            continue
        for number in annotator.rejected:
            annotator.stroke(number)
        for turn in range(rng.integers(2, 8)):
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
    for _ in range(rng.choice([0, 1, 2, 2, 4] if fully else [0] * 6 + [1, 2])):
        shown.append(curriculum.room_with(concepts[rng.integers(len(concepts))], shown))
        others += _further_shot(head, Annotator(shown[-1], concepts, rng), fully)

    if at_home:
        logits = head.painted(paint, others)
        losses.append(_loss(logits, _targets(home, annotator.truth, len(concepts))))
        annotator.found = logits.argmax(dim=1).numpy()[home.encoded.superpoint_of_row]
    if away:
        correlator = Correlator(Prototypes.pool([head.prototypes(paint), *others]), head.device)
        # Scored as one, so that finding a class where there is none costs what it would cost a user.
        queries = [curriculum.room_with(wanted, shown) for wanted in (concepts[0], None)]
        logits = torch.cat([head(room.encoded.superpoints, correlator) for room in queries])
        targets = torch.cat([_targets(room, truth(room, concepts), len(concepts)) for room in queries])
        losses.append(_loss(logits, targets))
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


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, scaled to the classes' size so that small ones matter too, plus soft IoU."""
    sizes = targets[:, 1:].sum(dim=0)
    entropy = -(targets * logits.log_softmax(dim=1)).sum() / (sizes.sum() + 0.03 * targets.sum())
    chance = logits.softmax(dim=1)[:, 1:]
    both = (chance * targets[:, 1:]).sum(dim=0)
    either = targets.sum(dim=1) @ chance + sizes - both
    return 0.3 * entropy + 1 - ((both + 1) / (either + 1)).mean()
