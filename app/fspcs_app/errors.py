"""What the app refuses to do, in the library's error family: one line, fit to show a user."""

from coseg import CosegError


class Refused(CosegError):
    """A request that makes no sense in the project as it stands."""


class Conflict(Refused):
    """Someone else changed the same thing first."""


class NotSaved(CosegError):
    """The disk did not take a write. The project is as it was, and the write may be tried again."""
