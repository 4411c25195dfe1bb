"""Drawing concepts, and rooms that show them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from fspcs_training.default.annotator import Annotator, Concept
from fspcs_training.default.restyling import mistaken, restyled
from fspcs_training.default.room import Room

_FEWEST_ROWS = 60  # with fewer, a kind does not count as being in a room
_AT_HOME = 0.4  # a class varies less within the painted room than between rooms


class Curriculum:
    """Episodes' material.

    Args:
        families: Groups of kinds that a user may take for one class. Other kinds are never a class.
        hardship: From 0, rooms as they are, to 1, which makes generated rooms as hard as real ones.
    """

    def __init__(
        self,
        rooms: list[Room],
        families: Sequence[Collection[int]],
        hardship: float,
        rng: np.random.Generator,
    ) -> None:
        self.rooms, self.hardship, self.rng = rooms, hardship, rng
        self.family_of = {kind: family for family in families for kind in family}
        kinds = 1 + max(*self.family_of, *(room.kind.max() for room in rooms))
        self.counts = np.stack([np.bincount(room.kind, minlength=kinds) for room in rooms])
        self.counts *= np.isin(np.arange(kinds), list(self.family_of))

    def annotator(self) -> Annotator:
        """A fresh annotator with one class, mostly, or up to eight."""
        rng = self.rng
        index = rng.choice(np.flatnonzero(self.counts.any(axis=1)))
        room, counts = self.rooms[index], self.counts[index]
        appeal = counts.clip(max=3000) ** 0.7 * (counts >= min(_FEWEST_ROWS, counts.max()))
        concepts: list[Concept] = []
        for _ in range(1 if rng.random() < 0.7 else rng.choice([2, 2, 2, 3, 3, 4, 8])):
            if appeal.any():
                concept = self._concept(room, int(rng.choice(len(counts), p=appeal / appeal.sum())))
                taken = {kind for earlier in concepts for kind in earlier.kinds}
                concepts.append(replace(concept, kinds=tuple(sorted(set(concept.kinds) - taken))))
                appeal[list(concept.kinds)] = 0
        return Annotator(self._varied(room, concepts, _AT_HOME), concepts, rng)

    def another_room(self, shown: list[Room], concepts: list[Concept], wanted: Concept | None) -> Room:
        """If possible one that was not shown, is of the same sort, and has the wanted concept."""
        kinds = np.flatnonzero(np.bincount(shown[0].kind))
        chance = np.array([all(room.kind is not seen.kind for seen in shown) for room in self.rooms]) + 1e-12
        same_scale = np.array([room.unit == shown[0].unit for room in self.rooms])
        chance *= (self.counts[:, kinds].any(axis=1) & same_scale) + 1e-3
        if wanted:
            chance *= (self.counts[:, wanted.kinds].sum(axis=1) >= _FEWEST_ROWS) + 1e-6
        return self._varied(
            self.rooms[self.rng.choice(len(self.rooms), p=chance / chance.sum())], concepts, 1
        )

    def _varied(self, room: Room, concepts: list[Concept], share: float) -> Room:
        rng = self.rng
        readings = room.readings or [room.encoded.superpoints]
        scene = readings[int(rng.integers(len(readings)))]
        if self.hardship:
            # Neighbouring tiles of one survey differ less than rooms do.
            most = self.hardship * (0.5 if room.unit > 1 else 1)
            donor = self.rooms[rng.integers(len(self.rooms))].encoded.superpoints
            scene = restyled(scene, donor, rng.uniform(0, 1.7 * share * most), rng)
            hidden = [kind for concept in concepts if concept.unfamiliar for kind in concept.kinds]
            scene = mistaken(scene, rng.uniform(0.1, 1.05) * most, hidden, rng)
        return room.seen_as(scene)

    def _concept(self, room: Room, kind: int) -> Concept:
        draw, unfamiliar = self.rng.random(), self.rng.random() < 0.2
        if draw < (0.7 if room.unit > 1 else 0.25):  # surveys are mostly labelled by family
            share = self.rng.choice([0.5, 1])
            others = (other for other in self.family_of[kind] if self.rng.random() < share)
            return Concept((kind, *others), unfamiliar=unfamiliar)
        part = int(self.rng.choice(room.part[room.kind == kind])) if draw > 0.95 else None
        return Concept((kind,), part, unfamiliar)
