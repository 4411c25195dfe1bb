"""The units that a LAS file's coordinate system states, as WKT or as GeoTIFF keys."""

import math
import re

import laspy

from coseg.frame import UNITS, Frame

_WKT_UNIT = re.compile(r'(?<![A-Z])(?:LENGTH)?UNIT\s*\[\s*"[^"]*"\s*,\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)')
_WKT_VERTICAL = re.compile(r"VERT_?CS|VERTCRS")
_EPSG_UNITS = {9001: "m", 9002: "ft", 9003: "us-ft"}
_MODEL_KEY, _GEOGRAPHIC_MODEL, _UNITS_KEY, _HEIGHT_UNITS_KEY = 1024, 2, 3076, 4099


def stated_frame(header: laspy.LasHeader) -> Frame:
    """Without a coordinate system nothing is stated: such files are often converted from other formats."""
    units = heights = None
    for record in [*header.vlrs, *(header.evlrs or [])]:
        if isinstance(record, laspy.vlrs.known.GeoKeyDirectoryVlr):
            keys = {key.id: key.value_offset for key in record.geo_keys}
            found = (
                "deg"
                if keys.get(_MODEL_KEY) == _GEOGRAPHIC_MODEL
                else _EPSG_UNITS.get(keys.get(_UNITS_KEY, 0)),
                _EPSG_UNITS.get(keys.get(_HEIGHT_UNITS_KEY, 0)),
            )
            units, heights = units or found[0], heights or found[1]
        elif isinstance(record, laspy.vlrs.known.WktCoordinateSystemVlr):  # where both are there, WKT wins
            horizontal, *vertical = _WKT_VERTICAL.split(record.string)
            geographic = "GEOG" in horizontal and "PROJ" not in horizontal
            units = ("deg" if geographic else _last_unit(horizontal)) or units
            heights = _last_unit("".join(vertical)) or heights
    if units == "deg" and max(abs(header.maxs[0]) / 2, abs(header.maxs[1])) > 180:
        units = None  # the label is wrong
    return Frame().updated("file", units, "z" if units else None, heights)


def _last_unit(wkt: str) -> str | None:
    """The last unit in a system is that of its axes; earlier ones belong to its datum and projection."""
    metres = [float(factor) for factor in _WKT_UNIT.findall(wkt)[-1:]]
    return next((name for name in UNITS for m in metres if math.isclose(m, UNITS[name], rel_tol=1e-6)), None)
