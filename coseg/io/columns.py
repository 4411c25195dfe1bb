"""Named columns: the form in which every format hands over and takes back its values."""

import itertools
from collections.abc import Collection, Mapping

import numpy as np

from coseg.scene import RGB, chunks

MAX_POINTS = 100_000_000
NORMALS = ("nx", "ny", "nz")
Columns = dict[str, np.ndarray]


def check_count(count: int) -> None:
    """Refuse a number of points before any memory is set aside for them."""
    if count > MAX_POINTS:
        raise ValueError(
            f"it has {count:,} points, over the limit of {MAX_POINTS:,}. Split it into tiles, or thin it"
        )
    if count <= 0:
        raise ValueError("it holds no points")


def cut_off(found: int, expected: int, what: str = "points") -> ValueError:
    return ValueError(f"it is cut off after {found:,} of {expected:,} {what}")


def to_rows(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """(N,) structured array of (N,) columns."""
    rows = np.empty(len(next(iter(columns.values()))), [(name, v.dtype) for name, v in columns.items()])
    for chunk in chunks(len(rows)):
        for name, values in columns.items():
            rows[name][chunk] = values[chunk]
    return rows


def spread(name: str, values: np.ndarray) -> Columns:
    """Views of an (N,) or (N, k) array as columns: `name`, or `name_0` to `name_{k-1}`."""
    if values.ndim == 1 or values.shape[1] == 1:
        return {name: values.reshape(len(values))}
    return {f"{name}_{index}": column for index, column in enumerate(values.T)}


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or else the first of `name_1`, `name_2`... that is not taken in any letter case."""
    used = {other.lower() for other in taken}
    candidates = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
    return next(candidate for candidate in candidates if candidate.lower() not in used)


def narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers in the smallest usual integer type that holds them; any others as they are."""
    for kind in (np.uint8, np.uint16, np.int32):
        with np.errstate(invalid="ignore"):
            if np.array_equal(narrow := values.astype(kind), values):
                return narrow
    return values


def as_declared(name: str, values: np.ndarray, declared: np.dtype) -> np.ndarray:
    """Numbers from text in the integer type that a header gives them. Floats keep all their digits."""
    if declared.kind == "f":
        return values
    with np.errstate(invalid="ignore"):
        typed = values.astype(declared)
    if len(wrong := np.flatnonzero(typed != values)):
        raise ValueError(f"point {wrong[0] + 1:,} has {name} = {values[wrong[0]]:g}, which is no {declared}")
    return typed


def name_columns(values: list[np.ndarray], given: list[str] | None) -> tuple[list[str], tuple[str, ...]]:
    """Names for (N,) columns that have none, with a remark for the user if they are guessed."""
    if given is None:
        names = _guess_names([column[:: len(column) // 5000 + 1] for column in values])
        return names, (f"The columns are taken to be {','.join(names)}; --columns overrides that.",)
    if len(given) != len(values) or not {"x", "y", "z"} <= {name.lower() for name in given}:
        raise ValueError(f"it has {len(values)} columns. Give --columns a name for each, with x, y and z")
    names = []
    for name in given:
        names.append(free_name(name or "column", names))
    return names, ()


def _guess_names(values: list[np.ndarray]) -> list[str]:
    names = [f"column_{number + 1}" for number in range(len(values))]
    free = [index for index, column in enumerate(values) if column.dtype.kind in "iuf"]
    if len(free) > 3 and _counts_rows(values[free[0]]) and not _is_whole(values[free[1]]):
        names[free.pop(0)] = "id"
    if len(free) < 3:
        raise ValueError("it has no three columns of numbers for x, y and z")

    def claim(indices: list[int], meaning: Collection[str]) -> None:
        for index, name in zip(indices, meaning, strict=True):
            names[index] = name
            free.remove(index)

    after_z = free[2] + 1
    claim(free[:3], "xyz")
    for meaning, likeness in ((NORMALS, _like_normals), (RGB, _like_colors)):
        triples = [[i, i + 1, i + 2] for i in free if i + 1 in free and i + 2 in free]
        with np.errstate(all="ignore"):
            scores = [likeness(np.nan_to_num(np.array([values[i] for i in t], float))) for t in triples]
        if max(scores, default=0) > 0:
            claim(triples[int(np.argmax(scores))], meaning)
    if after_z in free:
        claim([after_z], ["intensity"])
    return names


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == np.floor(values)).all())


def _counts_rows(values: np.ndarray) -> bool:
    return len(values) > 3 and _is_whole(values) and bool((values[1:] > values[:-1]).all())


def _like_normals(triple: np.ndarray) -> float:
    return float(np.mean(np.abs(np.linalg.norm(triple, axis=0) - 1) < 0.01) > 0.9)


def _like_colors(triple: np.ndarray) -> float:
    """0 if (3, n) values cannot be colours. Real channels rise and fall together, unlike their neighbours."""
    if triple.min() < 0 or triple.max() > (65535 if _is_whole(triple) else 1):
        return 0
    return 2 + float(np.nan_to_num(np.corrcoef(triple)).min()) if triple.shape[1] > 1 else 1
