"""Checks for the optional dependencies."""

from importlib.util import find_spec
from typing import Literal

from irinspect.runtime.errors import InputError

type Extra = Literal["train", "cluster"]
_MODULES_BY_EXTRA = {
    "train": ("torch", "torchvision", "ultralytics", "timm", "onnx", "optuna"),
    "cluster": ("distributed",),
}


def has_extra(extra: Extra) -> bool:
    """Return whether the modules of `extra` are installed, without importing them."""
    return all(map(find_spec, _MODULES_BY_EXTRA[extra]))


def require_extra(extra: Extra, feature: str) -> None:
    """Refuse a feature whose optional dependencies are missing.

    Args:
        extra: The name of the extra in the package metadata.
        feature: The command or flag that needs it, for the error message.

    Raises:
        InputError: The extra is not installed. The message gives the install command.
    """
    if not has_extra(extra):
        raise InputError(
            f"{feature} needs the `{extra}` extra. In the project directory, run `uv sync --extra {extra}` "
            f'or `pip install ".[{extra}]"`.'
        )
