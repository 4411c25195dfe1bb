"""The look of a room: its materials, and the few designs that its objects share."""

import colorsys
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Concatenate, ParamSpec

import numpy as np

from .chance import Dice
from .materials import Color, Material, dimmed
from .model import Model

P = ParamSpec("P")

BLACK = Material((0.14, 0.14, 0.15), gloss=0.3, dropout=0.1)
CHROME = Material((0.62, 0.62, 0.63), gloss=0.9, dropout=0.25)
CERAMIC = Material((0.9, 0.89, 0.86), gloss=0.5)


def _pale(dice: Dice) -> Color:
    return colorsys.hsv_to_rgb(dice.span(0.08, 0.15), dice.span(0, 0.45) ** 2, dice.span(0.76, 0.92))


def _dye(dice: Dice) -> Color:
    """Greys, browns and beiges most of the time, as in real interiors."""
    if dice.chance(0.3):
        return colorsys.hsv_to_rgb(dice.pick(0.1, 0.6), dice.span(0, 0.15), dice.span(0.18, 0.6))
    if dice.chance(0.35):
        return colorsys.hsv_to_rgb(dice.span(0.05, 0.12), dice.span(0.15, 0.5), dice.span(0.25, 0.78))
    hue = (dice.pick(0, 0, 0.05, 0.12, 0.23, 0.42, 0.55, 0.6, 0.62, 0.93) + dice.jitter(0.03)) % 1
    return colorsys.hsv_to_rgb(hue, dice.span(0.2, 0.72), dice.span(0.25, 0.7))


def _textured(dice: Dice, color: Color, pattern: str, scale: float, gloss: float = 0.05) -> Material:
    accent = dimmed(color, dice.span(0.66, 0.88))
    return Material(color, pattern, accent, scale * dice.span(0.7, 1.5), dice.seed(), gloss)


class Style(Dice):
    """Draws for one design. Most materials come from the room's stock, so unlike objects often match."""

    def __init__(self, room_seed: int, *seed: int) -> None:
        super().__init__(room_seed, *seed)
        self._room_seed = room_seed

    def make(self, build: Callable[Concatenate["Style", P], Model], *args: P.args, **kw: P.kwargs) -> Model:
        """Build an object in one of this room's two designs for it, which the builder's name seeds."""
        design = Style(self._room_seed, zlib.crc32(build.__name__.encode()), self.chance(0.15))
        return build(design, *args, **kw)

    def fork(self) -> "Style":
        """A new design in the same room. Copies of it build identical objects."""
        return Style(self._room_seed, self.seed())

    def _stock(self, name: str) -> Dice:
        return Dice(self._room_seed, zlib.crc32(name.encode()), self.pick(0, 0, 1, self.seed(), self.seed()))

    def wood(self) -> Material:
        dice = self._stock("wood")
        value = dice.span(0.25, 0.82)
        hue, saturation = 0.035 + 0.07 * value + dice.jitter(0.012), dice.span(0.45, 0.8) - 0.25 * value
        return _textured(
            dice, colorsys.hsv_to_rgb(hue, saturation, value), "grain", 0.05, dice.span(0.1, 0.7)
        )

    def white(self) -> Material:
        return Material(_pale(self._stock("white")), gloss=0.2)

    def plastic(self) -> Material:
        return Material(_dye(self), gloss=0.3)

    def metal(self) -> Material:
        return self.pick(BLACK, BLACK, CHROME, Material((0.42, 0.42, 0.42), gloss=0.4), self.white())

    def panel(self) -> Material:
        """What carcasses, table tops and doors are made of."""
        return self.pick(self.wood, self.wood, self.wood, self.wood, self.white, self.white, self.plastic)()

    def enamel(self) -> Material:
        steel = Material((0.58, 0.58, 0.57), "grain", (0.46, 0.46, 0.46), 0.2, gloss=0.9, dropout=0.1)
        return self.pick(CERAMIC, self.white(), steel, steel, BLACK)

    def stone(self) -> Material:
        dice = self._stock("stone")
        return _textured(dice, dice.pick(_pale, _dye)(dice), "mottle", 0.06, 0.6)

    def upholstery(self) -> Material:
        dice = self._stock("upholstery")
        return self.cloth() if self.chance(0.12) else _textured(dice, _dye(dice), "mottle", 0.08)

    def cloth(self) -> Material:
        base = _textured(self, self.pick(_dye, _dye, _pale)(self), "mottle", 0.12)
        if self.chance(0.55):
            return base
        pattern = self.pick("stripes", "plaid", "floral", "floral", "painting")
        return replace(base, pattern=pattern, accent=self.pick(_dye, _pale)(self))

    def printed(self, pattern: str, scale: float) -> Material:
        return Material(_pale(self), pattern, _dye(self), scale * self.span(0.6, 1.5), self.seed(), 0.2)

    def foliage(self) -> Material:
        green = colorsys.hsv_to_rgb(self.span(0.2, 0.35), self.span(0.4, 0.7), self.span(0.28, 0.55))
        return _textured(self, green, "mottle", 0.08)

    def cardboard(self) -> Material:
        color = dimmed((0.72, 0.57, 0.39), self.span(0.75, 1.1))
        return Material(color, "writing", dimmed(color, 0.6), 0.04, self.seed())

    def tiles(self, size: float) -> Material:
        color = self.pick(_pale, _pale, _dye)(self)
        return _textured(self, color, self.pick("tiles", "tiles", "tiles", "bricks", "checks"), size, 0.5)

    def flooring(self, wet: bool) -> Material:
        if self.chance(0.75 if wet else 0.08):
            return self.tiles(0.33)
        if wet or self.chance(0.35):
            wood = self.wood()
            return replace(
                wood, pattern="planks", accent=dimmed(wood.color, 0.62), scale=self.span(0.08, 0.2)
            )
        dye = np.array(_dye(self))
        red, green, blue = 0.45 * dye + 0.55 * dye.mean() + (0.06, 0.045, 0.025)
        pattern, scale = self.pick(("mottle", 0.07), ("patches", 0.5), ("grain", 0.04), ("floral", 0.12))
        return _textured(self, (red, green, blue), pattern, scale)

    def wall_paint(self) -> Material:
        if self.chance(0.65):
            return self.white()
        red, green, blue = np.array(_dye(self)) * 0.5 + self.span(0.25, 0.45) * np.array([1.1, 1, 0.9])
        if self.chance(0.75):
            return Material((red, green, blue))
        return _textured(self, (red, green, blue), self.pick("bricks", "stripes", "floral"), 0.14)


Builder = Callable[[Style], Model]
