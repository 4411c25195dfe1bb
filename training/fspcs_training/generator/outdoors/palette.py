"""What outdoor surfaces look like to a camera and to a laser."""

from colorsys import hsv_to_rgb
from dataclasses import replace

from ..chance import Dice
from ..materials import Material

Range = tuple[float, float]

GLASS = Material((0.13, 0.16, 0.2), reflectance=0.12, dropout=0.55)
RUBBER = Material((0.1, 0.1, 0.1), reflectance=0.06)
WHITE_PAINT = Material((0.88, 0.88, 0.85), reflectance=0.9)

_GREY = (0.05, 0.65), (0, 0.1)
_EARTH = (0.06, 0.12), (0.15, 0.45)
_CLAY = (0.02, 0.07), (0.3, 0.65)
_ANY = (0, 1), (0.2, 0.8)


class Palette(Dice):
    """Draws for one scene, with the season, vigour and size of leaves that its plants share."""

    def __init__(self, seed: int, leaf_size: float) -> None:
        super().__init__(seed)
        self.leaf_size = leaf_size  # metres; a "leaf" is a spray as fine as the survey can resolve
        self.winter = self.chance(0.25)
        self.lushness = self.span(0.6, 3)  # scales the number of plants in gardens and yards
        self._green = self.span(0.17, 0.31)
        self._leaf_reflectance = self.span(0.25, 0.7)

    def _mix(
        self, tint: tuple[Range, Range], value: Range, pattern: str, scale: float, echo: float
    ) -> Material:
        hue, saturation, brightness = self.span(*tint[0]), self.span(*tint[1]), self.span(*value)
        color = hsv_to_rgb(hue, saturation, brightness)
        accent = hsv_to_rgb((hue + self.jitter(0.03)) % 1, saturation, brightness * self.span(0.6, 0.92))
        scale, echo = scale * self.span(0.5, 2), echo * self.span(0.7, 1.35)
        return Material(color, pattern, accent, scale, self.seed(), reflectance=echo)

    def _greenery(self, value: Range, scale: float, boost: float) -> Material:
        tint = (self._green - 0.05, self._green + 0.06), (0.25, 0.65)
        return self._mix(tint, value, "mottle", scale, self._leaf_reflectance * boost)

    def turf(self) -> Material:
        return replace(self._greenery((0.35, 0.62), 3, 1.2), fuzz=self.span(0.003, 0.025))

    def soil(self) -> Material:
        soil = self._mix(_EARTH, (0.35, 0.8), self.pick("mottle", "mottle", "grain", "stripes"), 1.5, 0.45)
        return replace(soil, fuzz=self.span(0, 0.025))

    def asphalt(self) -> Material:
        return self._mix(_GREY, (0.25, 0.6), self.pick("mottle", "patches", "grain"), 3, 0.18)

    def paving(self) -> Material:
        pattern = self.pick("tiles", "bricks", "mottle")
        return self._mix(self.pick(_GREY, _GREY, _EARTH, _CLAY), (0.45, 0.8), pattern, 0.5, 0.38)

    def water(self) -> Material:
        water = self._mix(((0.2, 0.6), (0.2, 0.5)), (0.15, 0.45), "mottle", 6, 0.08)
        return replace(water, dropout=self.pick(0.3, 0.7, 0.9, 0.98))

    def leaves(self, bare: bool = False) -> Material:
        leaves = self._greenery((0.22, 0.52), 1.2, 0.85)
        if bare or self.chance(0.06):
            leaves = self._mix(_EARTH, (0.3, 0.55), "mottle", 1, 0.3)
        return replace(leaves, porosity=self.span(0.3, 0.75), fuzz=0.3 * self.leaf_size)

    def stalks(self, height: float) -> Material:
        """A layer of grass or crop, which scatters returns through its `height` in metres."""
        stalks = self.pick(self.turf, self.turf, self.soil)()
        return replace(stalks, porosity=self.span(0.4, 0.9), dropout=self.span(0.1, 0.5), fuzz=0.2 * height)

    def timber(self) -> Material:
        return self._mix(_EARTH, (0.22, 0.55), "grain", 0.1, 0.4)

    def masonry(self) -> Material:
        tint, pattern = self.pick(
            (_GREY, "mottle"), (_EARTH, "mottle"), (_CLAY, "bricks"), (_EARTH, "bricks")
        )
        return self._mix(tint, (0.5, 0.95), pattern, 0.15 if pattern == "bricks" else 1.5, 0.48)

    def roofing(self) -> Material:
        tint, value, echo = self.pick(
            (_CLAY, (0.4, 0.8), 0.5),
            (_GREY, (0.2, 0.5), 0.2),
            (_GREY, (0.5, 0.95), 0.5),
            (_EARTH, (0.3, 0.6), 0.35),
        )
        roofing = self._mix(tint, value, self.pick("mottle", "grain", "patches", "stripes"), 1, echo)
        return replace(roofing, fuzz=self.span(0, 0.015))

    def paint(self) -> Material:
        paint = self._mix(self.pick(_GREY, _GREY, _ANY), (0.1, 0.95), "plain", 1, 0.5)
        return replace(paint, reflectance=paint.reflectance * (0.1 + max(paint.color)), dropout=0.08)

    def steel(self) -> Material:
        return self._mix(_GREY, (0.15, 0.7), "plain", 1, 0.3)

    def netting(self) -> Material:
        """Wire, mesh and lattice: thinner than the beam, which mostly goes on."""
        return replace(self.steel(), porosity=1, dropout=self.span(0.2, 0.7))
