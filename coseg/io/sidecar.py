"""The class table and other notes in a file of their own, for formats with no header to hold them."""

from pathlib import Path

from coseg.errors import FileError
from coseg.io.atomic import atomic_write
from coseg.notes import Notes


def path_for(path: Path) -> Path:
    # Inside a scene's folder, since Pointcept takes everything beside it for another scene.
    return path / "classes.json" if path.is_dir() else path.with_name(f"{path.name}.classes.json")


def read(path: Path) -> Notes | None:
    """The notes that go with a scene or a file of labels, if there are any."""
    if not (own := path_for(path)).is_file():
        return None
    try:
        return Notes.from_json(own.read_bytes())
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FileError(f"{own}: is no class table that this fspcs reads. Mend or remove it.") from error


def write(path: Path, notes: Notes) -> None:
    with atomic_write(path_for(path)) as file:
        file.write(notes.to_json())
