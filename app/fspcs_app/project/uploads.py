"""Files that arrive from a browser, whose names cannot be trusted as paths."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from coseg import CosegError
from coseg.io.atomic import atomic_write
from fspcs_app.errors import Refused

LONGEST_NAME_BYTES = 200


@contextmanager
def kept(folder: Path, name: str, content: BinaryIO) -> Iterator[Path]:
    """Store an upload under `folder`. If the block finds it unusable, it is removed again.

    Each content has a folder of its own, so no upload can overwrite another.
    """
    digest = hashlib.sha256()
    while chunk := content.read(1 << 20):
        digest.update(chunk)
    path = folder / digest.hexdigest()[:16] / plain_name(name)
    is_new = not path.exists()
    if is_new:
        content.seek(0)
        with atomic_write(path) as file:
            shutil.copyfileobj(content, file)
    try:
        yield path
    except CosegError as error:
        if is_new:
            path.unlink()
        raise Refused(str(error).replace(str(path), path.name)) from error


def plain_name(name: str) -> str:
    """A name that every file system takes as one ordinary file."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    return name.encode()[-LONGEST_NAME_BYTES:].decode(errors="ignore").strip(". ") or "upload"
