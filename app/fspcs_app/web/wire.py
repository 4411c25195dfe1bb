"""How arrays and files cross between server and page. `viewer/api.js` is the other end."""

import json
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from fastapi import Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from fspcs_app.errors import Refused


def as_json(value: object, status: int = 200) -> Response:
    """Escaped to ASCII, since a message may quote a path that is not UTF-8."""
    return Response(json.dumps(value), status, media_type="application/json")


def packet(facts: Mapping[str, object], **arrays: np.ndarray | None) -> Response:
    """A 4-byte length, a JSON header, then the arrays, flat. Each part is padded to 4 bytes."""
    present = {name: array for name, array in arrays.items() if array is not None}
    layout = [(name, array.dtype.name, array.size) for name, array in present.items()]
    header = json.dumps({"facts": facts, "arrays": layout}).encode()
    parts = [len(header).to_bytes(4, "little"), header, *(array.tobytes() for array in present.values())]
    body = b"".join(piece for part in parts for piece in (part, bytes(-len(part) % 4)))
    return Response(body, media_type="application/octet-stream")


def columns(body: bytes, count: int) -> np.ndarray:
    """(count, n) int64 from a request body of `count` uint32 arrays, end to end."""
    if len(body) % (4 * count):
        raise Refused("The request was cut off. Try again.")
    return np.frombuffer(body, "<u4").reshape(count, -1).astype(np.int64)


def download(write: Callable[[Path], Path]) -> Response:
    """Send the file that `write` makes in a temporary folder."""
    folder = Path(tempfile.mkdtemp(prefix="fspcs-"))
    try:
        path = write(folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    cleanup = BackgroundTask(shutil.rmtree, folder)
    return FileResponse(path, filename=path.name, media_type="application/octet-stream", background=cleanup)
