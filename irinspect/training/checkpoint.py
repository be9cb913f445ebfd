"""The state from which an interrupted training resumes: tensors and JSON in one safetensors file, never a pickle."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors

from irinspect.runtime.errors import FileError
from irinspect.storage.output_directory import OutputDirectory
from irinspect.storage.versions import require_supported_version

if TYPE_CHECKING:
    from torch import Tensor

CHECKPOINT_NAME = "checkpoint.safetensors"
FORMAT_VERSION = 1


@dataclass
class Checkpoint:
    """The state of a training after its last finished epoch."""

    identity: dict[str, Any]
    """The recipe, the data set and the initial model. Only a training with the same identity may resume."""
    history: list[dict[str, float]] = field(default_factory=list)
    """A row for each finished epoch, over all stages."""
    state_dicts: dict[str, dict[str, Tensor]] = field(default_factory=dict)

    def save(self, directory: OutputDirectory) -> None:
        """Write the checkpoint file of `directory`."""
        from safetensors.torch import save_file

        tensors = {
            f"{component}/{name}": tensor.detach().cpu().contiguous()
            for component, state in self.state_dicts.items()
            for name, tensor in state.items()
        }
        header = json.dumps({"format_version": FORMAT_VERSION, "identity": self.identity, "history": self.history})
        with directory.write_file(CHECKPOINT_NAME) as temporary_path:
            save_file(tensors, temporary_path, {"irinspect": header})

    @classmethod
    def load(cls, directory: OutputDirectory | None, identity: dict[str, Any]) -> Checkpoint:
        """Return the checkpoint of `directory`, which must have `identity`, or an empty one if there is none."""
        if directory is None or not (path := directory.path / CHECKPOINT_NAME).exists():
            return cls(identity)
        require_same_identity(path, identity)
        checkpoint = cls(identity, _read_header(path)[1])
        with safetensors.safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118 (not a dict)
                component, _, name = key.partition("/")
                checkpoint.state_dicts.setdefault(component, {})[name] = file.get_tensor(key).clone()
        return checkpoint


def read_identity(path: Path) -> dict[str, Any]:
    """Return the identity stored in the checkpoint file `path`, or an empty one if there is no such file."""
    return _read_header(path)[0] if path.exists() else {}


def require_same_identity(path: Path, identity: dict[str, Any]) -> None:
    """Raise `FileError` if the checkpoint file `path` exists and belongs to a training with another `identity`."""
    if not path.exists():
        return
    stored_identity = read_identity(path)
    for key, value in identity.items():
        if stored_identity.get(key) != value:
            cause = f"belongs to a training with another {key}; repeat that command, or choose another --out."
            raise FileError(path, cause)


def _read_header(path: Path) -> tuple[dict[str, Any], list[dict[str, float]]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["irinspect"])
        require_supported_version(path, header["format_version"], FORMAT_VERSION)
        return dict(header["identity"]), list(header["history"])
    except safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError:
        raise FileError(path, "is corrupt or not an irinspect checkpoint; move it, or choose another --out.") from None
