"""The output directory of `train`, `distil` and `quantise`, which holds one model that is never replaced."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from irinspect.datasets.dataset import Dataset
from irinspect.detection.model_file import MODEL_NAME
from irinspect.storage.atomic_writes import require_new
from irinspect.storage.manifest import MANIFEST_NAME
from irinspect.storage.output_directory import OutputDirectory, open_output_directory
from irinspect.training.checkpoint import CHECKPOINT_NAME, require_same_identity
from irinspect.training.history import CURVES_NAME, HISTORY_NAME

_TRAINING_OUTPUTS = (CHECKPOINT_NAME, HISTORY_NAME, CURVES_NAME)


def require_no_model(path: Path) -> None:
    """Raise `FileError` if the directory `path` holds a finished model."""
    require_new(path / MODEL_NAME)


def list_input_paths(dataset: Dataset) -> list[Path]:
    """Return the directories of the images of `dataset`."""
    paths = [sample.path for samples in dataset.samples.values() for sample in samples]
    paths += [path for unlabelled_paths in dataset.unlabelled.values() for path in unlabelled_paths]
    return sorted({path.parent for path in paths})


@contextmanager
def open_model_directory(
    path: Path, input_paths: Iterable[Path], identity: dict[str, Any] | None = None
) -> Iterator[OutputDirectory]:
    """Check and lock the directory for a new model. A refusal comes before anything is changed.

    Args:
        path: The directory.
        input_paths: The files and directories that the command reads.
        identity: For a training, what its checkpoint stores. None for a command that writes only the model.

    Raises:
        FileError: The directory holds a model, inputs, a user's file or another training's checkpoint, or is locked.
    """

    def require_resumable() -> None:
        require_no_model(path)
        if identity is not None:
            require_same_identity(path / CHECKPOINT_NAME, identity)

    require_resumable()
    names = () if identity is None else _TRAINING_OUTPUTS
    # The first release wrote no manifest. Its checkpoint, verified above, shows that it wrote the other outputs.
    is_unmanaged_training = (path / CHECKPOINT_NAME).is_file() and not (path / MANIFEST_NAME).exists()
    with open_output_directory(path, () if is_unmanaged_training else names, input_paths=input_paths) as directory:
        require_resumable()  # another process may have written here before the lock was acquired
        if is_unmanaged_training:
            directory.adopt_files(names)
        yield directory
