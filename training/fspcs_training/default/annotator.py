"""Simulated annotators: what they call a class, and how they paint it."""

from dataclasses import dataclass

import numpy as np

from coseg.head.paint import Paint
from fspcs_training.default.room import Room


@dataclass(frozen=True)
class Concept:
    """A class as a user might mean it: one kind, several, or one part of a kind.

    If it is `unfamiliar`, the head must find it as if the context network had never met its kinds.
    """

    kinds: tuple[int, ...]
    part: int | None = None
    unfamiliar: bool = False

    def rows(self, room: Room) -> np.ndarray:
        """(N,) bool."""
        rows = np.isin(room.kind, self.kinds)
        return rows if self.part is None else rows & (room.part == self.part)


def truth(room: Room, concepts: list[Concept]) -> np.ndarray:
    """(N,) 0, or the number from 1 of the concept that a row belongs to."""
    return sum(
        (number * concept.rows(room) for number, concept in enumerate(concepts, 1)),
        np.zeros(len(room.kind), int),
    )


class Annotator:
    """Paints some concepts in one room, each stroke where the model's last answer was most wrong."""

    def __init__(self, room: Room, concepts: list[Concept], rng: np.random.Generator) -> None:
        self.room, self.concepts, self.rng = room, concepts, rng
        self.truth = truth(room, concepts)
        self.labels = np.full(len(self.truth), -1)
        self.rejected = {number: np.zeros(len(self.truth), bool) for number in range(1, len(concepts) + 1)}
        self.found = np.zeros(len(self.truth), int)
        self.radius = 0.12 if rng.random() < 0.5 else np.exp(rng.uniform(np.log(0.05), np.log(0.3)))
        self.careless = rng.random() < 0.25
        self.rejecting = rng.random() < 0.3

    def paint(self) -> Paint:
        return Paint.from_rows(self.room.encoded, self.labels, self.rejected, list(self.rejected))

    def stroke(self, number: int | None = None) -> None:
        """One dab or short drag: on the given class, or else in the thick of the errors."""
        rng, points = self.rng, self.room.encoded.scene.points
        wrong = (self.found != self.truth) if number is None else (self.truth == number)
        candidates = np.flatnonzero(wrong & (self.labels < 0))
        if len(candidates) == 0:
            return
        tries, witnesses = rng.choice(candidates, rng.choice([1, 24, 24])), rng.choice(candidates, 1500)
        close = np.square(points[tries, None] - points[witnesses]).sum(axis=2) < (2 * self.radius) ** 2
        centre = tries[(close & (self.truth[tries, None] == self.truth[witnesses])).sum(axis=1).argmax()]
        value, offset = self.truth[centre], points - points[centre]
        if rng.random() < 0.2:
            along = rng.normal(size=3) * 0.25
            offset = offset - np.outer((offset @ along / (along @ along)).clip(-1, 1), along)
        rows = np.einsum("ij,ij->i", offset, offset) < self.radius**2
        if not self.careless:
            rows &= self.truth == value
        if value == 0 and self.rejecting:
            self.rejected[self.found[centre]] |= rows
        else:
            self.labels[rows] = value

    def label_block(self) -> None:
        """Label all of a full-height column around a row of each class."""
        points = self.room.encoded.scene.points[:, :2]
        for number in np.unique(self.truth[self.truth > 0]):
            centre = points[self.rng.choice(np.flatnonzero(self.truth == number))] + self.rng.uniform(
                -0.4, 0.4, 2
            )
            rows = (np.abs(points - centre) < 0.5).all(axis=1)
            self.labels[rows] = self.truth[rows]

    def label_all(self) -> None:
        """Label the room but for a few objects, as datasets do; or only accept the classes themselves."""
        objects = np.unique(self.room.instance[self.truth == 0])
        skipped = objects[self.rng.random(len(objects)) < self.rng.choice([0, 0.15, 0.15, 1])]
        self.labels = np.where(np.isin(self.room.instance, skipped) & (self.truth == 0), -1, self.truth)
