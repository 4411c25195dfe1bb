"""Files that arrive from a browser, whose names cannot be trusted as paths."""

import hashlib
import os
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
def kept(folder: Path, *files: tuple[str, BinaryIO]) -> Iterator[Path]:
    """Store a named file and its side files, and give its path. If the block fails, they are removed.

    Each content has a folder of its own, so no upload can overwrite another.
    """
    named, digest = {plain_name(name): content for name, content in files}, hashlib.sha256()
    for name, content in named.items():
        digest.update(name.encode())
        while chunk := content.read(1 << 20):
            digest.update(chunk)
    folder /= digest.hexdigest()[:16]
    missing = [name for name in named if not (folder / name).exists()]
    try:
        for name in missing:
            named[name].seek(0)
            with atomic_write(folder / name) as file:
                shutil.copyfileobj(named[name], file)
        yield folder / next(iter(named))
    except CosegError as error:
        for name in missing:
            (folder / name).unlink(missing_ok=True)
        raise Refused(str(error).replace(f"{folder}{os.sep}", "")) from error


def plain_name(name: str) -> str:
    """A name that every file system takes as one ordinary file."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    return name.encode()[-LONGEST_NAME_BYTES:].decode(errors="ignore").strip(". ") or "upload"
