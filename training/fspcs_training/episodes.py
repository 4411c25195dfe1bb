"""Simulated annotators: what they call a class, and how they paint it."""

from dataclasses import dataclass, replace

import numpy as np

from coseg.head.paint import Paint
from fspcs_training.generator import FAMILIES, KINDS
from fspcs_training.rooms import Room

# The most that is blended into a unit feature, in the painted room and in the others.
_RESTYLING_AT_HOME, _RESTYLING_AWAY = 0.7, 2.0
_FEWEST_ROWS = 60  # with fewer, a kind does not count as being in a room


@dataclass(frozen=True)
class Concept:
    """A class as a user might mean it: one kind, several, or one part of a kind."""

    kinds: tuple[int, ...]
    part: int | None = None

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


class Curriculum:
    """Draws concepts, and rooms that show them."""

    def __init__(self, rooms: list[Room], rng: np.random.Generator) -> None:
        self.rooms, self.rng = rooms, rng
        self.counts = np.stack([np.bincount(room.kind, minlength=len(KINDS)) for room in rooms])

    def annotator(self) -> Annotator:
        """A fresh annotator with one class, mostly, or up to ten."""
        rng, index = self.rng, self.rng.integers(len(self.rooms))
        room, counts = self._restyled(self.rooms[index], _RESTYLING_AT_HOME), self.counts[index]
        appeal = counts.clip(max=3000) ** 0.7 * (counts >= min(_FEWEST_ROWS, counts.max()))
        appeal[KINDS.index("clutter")] *= 0.01  # a catch-all, not a class
        concepts: list[Concept] = []
        for _ in range(1 if rng.random() < 0.7 else rng.choice([2, 2, 3, 3, 4, 6, 10])):
            if appeal.any():
                concept = self._concept(room, int(rng.choice(len(KINDS), p=appeal / appeal.sum())))
                taken = {kind for earlier in concepts for kind in earlier.kinds}
                concepts.append(replace(concept, kinds=tuple(sorted(set(concept.kinds) - taken))))
                appeal[list(concept.kinds)] = 0
        return Annotator(room, concepts, rng)

    def room_with(self, concept: Concept | None, besides: list[Room]) -> Room:
        """Another room: one that shows the concept, if one is given and there is such a room."""
        chance = (
            np.array([all(room.kind is not seen.kind for seen in besides) for room in self.rooms]) + 1e-12
        )
        if concept:
            chance *= (self.counts[:, concept.kinds].sum(axis=1) >= _FEWEST_ROWS) + 1e-6
        return self._restyled(
            self.rooms[self.rng.choice(len(self.rooms), p=chance / chance.sum())], _RESTYLING_AWAY
        )

    def _restyled(self, room: Room, most: float) -> Room:
        """The room with features of another room blended in, in smooth patches.

        Real objects of one class differ far more than the generator's do. Without this the head would
        learn to trust only close matches.
        """
        rng, scene = self.rng, room.encoded.superpoints
        donor = self.rooms[rng.integers(len(self.rooms))].encoded.superpoints.features
        region = scene.regions[1]
        pairs = donor[rng.integers(len(donor), size=(2, region.max() + 2))]
        styles = (pairs[0] - pairs[1]) / 2**0.5
        blend = np.eye(len(styles), dtype=np.float32)[region]
        for _ in range(2):
            blend = blend[scene.neighbours].mean(axis=1)
        blend[:, -1] = 0.5  # the last style is shared by the whole room
        features = scene.features + np.float32(rng.uniform(0, most)) * blend @ styles
        features /= np.linalg.norm(features, axis=1, keepdims=True)
        return replace(room, encoded=replace(room.encoded, superpoints=replace(scene, features=features)))

    def _concept(self, room: Room, kind: int) -> Concept:
        draw = self.rng.random()
        families = [members for members in FAMILIES.values() if KINDS[kind] in members]
        if draw < 0.25 and families:
            members = families[self.rng.integers(len(families))]
            return Concept((kind, *(KINDS.index(name) for name in members if self.rng.random() < 0.6)))
        if draw > 0.93:
            return Concept((kind,), int(self.rng.choice(room.part[room.kind == kind])))
        return Concept((kind,))
