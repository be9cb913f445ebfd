"""References to environment variables in addresses, which keep secrets out of files and the process list."""

import os
import re
from urllib.parse import quote

from irinspect.runtime.errors import InputError

_REFERENCE_PATTERN = re.compile(r"\$\{(\w+)\}", re.ASCII)


def expand_variables(address: str) -> str:
    """Replace each `${NAME}` in `address` with that environment variable.

    Args:
        address: A URL. A variable in it is percent-encoded, unless it is the whole URL.

    Raises:
        InputError: A variable is unset or empty.
    """
    if match := _REFERENCE_PATTERN.fullmatch(address := address.strip()):
        return _read_variable(match[1])
    return _REFERENCE_PATTERN.sub(lambda match: quote(os.fsencode(_read_variable(match[1])), safe=""), address)


def _read_variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise InputError(f"the environment variable {name} is not set, or is empty.")
    return value
