"""The check that a stored format is not from a newer release."""

from os import PathLike

from irinspect.runtime.errors import FileError


def require_supported_version(source: str | PathLike[str], version: int, max_version: int) -> None:
    """Refuse a stored format that this release cannot read.

    Args:
        source: The file or storage address, for the error message.
        version: The format version that it declares.
        max_version: The latest version of that format that this release reads.

    Raises:
        FileError: `version` exceeds `max_version`.
    """
    if version > max_version:
        raise FileError(
            source,
            f"was written by a newer irinspect (format version {version}; this release reads up to {max_version}); "
            "upgrade irinspect.",
        )
