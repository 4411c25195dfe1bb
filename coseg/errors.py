"""Every fault that a user can mend. The text of each is one line: file, fault, remedy."""


class CosegError(Exception):
    """Base of the library's errors."""


class FileError(CosegError):
    """A file cannot be read or written."""


class LabelError(CosegError):
    """Labels are missing, malformed, or hold nothing to learn from."""


class ImageModelError(CosegError):
    """The image model is not available."""
