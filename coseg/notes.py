"""What fspcs records in a labelled file besides the labels: the class table, the frame and the run."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

VERSION = 1
_CLASS_LINE = re.compile(rb'class (\d+) (".*")')
_ABOUT_LINE = re.compile(rb"fspcs (\{.*\})")


@dataclass(frozen=True)
class Notes:
    """JSON keeps any name on one line of ASCII, so the notes fit into every kind of header.

    Attributes:
        names: Class names by id.
        frame: "units", "height_units" and "up", as far as they are known rather than guessed.
        run: Identifies the inputs and settings of the batch that wrote the file.
    """

    names: dict[int, str] = field(default_factory=dict)
    frame: dict[str, str] = field(default_factory=dict)
    run: str = ""

    def to_json(self) -> bytes:
        return json.dumps(self._about() | {"classes": dict(sorted(self.names.items()))}, indent=1).encode()

    @classmethod
    def from_json(cls, content: bytes) -> "Notes":
        about = json.loads(content)
        if about["version"] > VERSION:
            raise ValueError("it was labelled by a later fspcs. Upgrade fspcs")
        names = {int(key): str(name) for key, name in about.get("classes", {}).items()}
        frame = {key: str(about[key]) for key in ("units", "height_units", "up") if key in about}
        return cls(names, frame, str(about.get("run", "")))

    def to_comments(self, marker: bytes, others: Iterable[bytes]) -> list[bytes]:
        """A header's comment lines, which begin with `marker`, with these notes in place of earlier ones."""
        kept = [line for line in others if Notes.from_comments(marker, [line]) == Notes()]
        lines = [f"class {key} {json.dumps(name)}" for key, name in sorted(self.names.items())]
        if self.frame or self.run:
            lines.append(f"fspcs {json.dumps(self._about())}")
        return kept + [marker + line.encode() for line in lines]

    @classmethod
    def from_comments(cls, marker: bytes, lines: Iterable[bytes]) -> "Notes":
        names, about = {}, cls()
        for line in (line.removeprefix(marker) for line in lines):
            if match := _CLASS_LINE.fullmatch(line):
                with suppress(ValueError):  # any comment is legal, also one that only looks like ours
                    names[int(match[1])] = json.loads(match[2])
            elif match := _ABOUT_LINE.fullmatch(line):
                about = cls.from_json(match[1])
        return cls(names, about.frame, about.run)

    def _about(self) -> dict[str, Any]:
        return {"version": VERSION, **self.frame} | ({"run": self.run} if self.run else {})
