"""The errors that a user can act on."""

from os import PathLike


class InputError(Exception):
    """Something the user supplied cannot be used. The message gives the cause and, where there is one, the way out."""


class FileError(InputError):
    """An `InputError` about one file."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
