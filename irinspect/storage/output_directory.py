"""The managed output directory, through which every command writes.

It enforces two rules: nothing is written in or over the inputs, and a file is replaced or deleted only if irinspect
wrote it and it has not changed since.
"""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Literal

from irinspect.runtime.errors import FileError
from irinspect.storage.atomic_writes import is_temporary_file, remove_temporary_files, write_atomically, write_csv_rows
from irinspect.storage.manifest import Manifest

LOCK_NAME = ".irinspect-lock"
type FileState = Literal["absent", "managed", "modified", "foreign"]
"""`managed`: written by irinspect and unchanged. `modified`: changed since. `foreign`: not written by irinspect."""
_REFUSAL_CAUSES = {"modified": "was changed after irinspect wrote it", "foreign": "was not written by irinspect"}


class OutputDirectory:
    """A directory with a manifest of checksums. Thread-safe; `open_output_directory` holds it against other processes.

    A `name` is a POSIX path relative to the directory. A `pattern` is a glob of such names, as in `Path.glob`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = Manifest(path)
        self._manifest_lock = threading.RLock()

    def get_state(self, name: str) -> FileState:
        """Return who owns the current content of the file `name`."""
        path = self.path / name
        with self._manifest_lock:
            if not path.exists(follow_symlinks=False):
                return "absent"
            if name not in self._manifest.checksums or not path.is_file(follow_symlinks=False):
                return "foreign"
            return "managed" if compute_sha256(path) in self._manifest.checksums[name] else "modified"

    def list_files(self, *patterns: str) -> list[str]:
        """Return the sorted names of the existing files that match any of `patterns`, whoever wrote them."""
        paths = (path for pattern in patterns for path in self.path.glob(pattern))
        return sorted(
            {
                path.relative_to(self.path).as_posix()
                for path in paths
                if not path.is_dir() and not is_temporary_file(path)
            }
        )

    def require_writable(self, *names: str) -> None:
        """Raise `FileError` unless each of `names` is absent or managed, and is inside the directory."""
        for name in names:
            if not (self.path / name).parent.resolve().is_relative_to(self.path.resolve()):
                raise FileError(self.path / name, "is linked to a location outside --out; choose another --out.")
            if cause := _REFUSAL_CAUSES.get(self.get_state(name)):
                raise FileError(
                    self.path / name, f"{cause}, and would be replaced; move or rename it, or choose another --out."
                )

    @contextmanager
    def write_file(self, name: str) -> Iterator[Path]:
        """Yield a temporary path, which replaces the file `name` and enters the manifest when the block succeeds.

        Raises:
            FileError: The existing file is modified or foreign. It is left as it is.
        """
        self.require_writable(name)
        with write_atomically(self.path / name) as temporary_path:
            yield temporary_path
            checksum = compute_sha256(temporary_path)
            with self._manifest_lock:
                self.require_writable(name)  # the user may have saved it while the block ran
                current_checksums = [compute_sha256(self.path / name)] if (self.path / name).exists() else []
                self._manifest.set_checksums(name, [*current_checksums, checksum])

    def write_bytes(self, name: str, content: bytes) -> None:
        """Write `content` to the file `name`, as `write_file` does."""
        with self.write_file(name) as temporary_path:
            temporary_path.write_bytes(content)

    def write_text(self, name: str, text: str) -> None:
        """Write `text` as UTF-8 to the file `name`, as `write_file` does."""
        self.write_bytes(name, text.encode())

    def write_table(self, name: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
        """Write a CSV file `name` with the header `columns` and the cells of `rows`, as `write_file` does."""
        with self.write_file(name) as temporary_path:
            write_csv_rows(temporary_path, columns, rows)

    def delete_files(self, names: Iterable[str]) -> list[str]:
        """Delete the managed files among `names`, and return those left because they are modified or foreign."""
        preserved_names = []
        for name in names:
            with self._manifest_lock:
                if self.get_state(name) in _REFUSAL_CAUSES:
                    preserved_names.append(name)
                elif name in self._manifest.checksums:
                    (self.path / name).unlink(missing_ok=True)
                    self._manifest.set_checksums(name, [])
        return preserved_names

    def adopt_files(self, names: Iterable[str]) -> None:
        """Treat the existing files among `names` as managed. Only for those of a release that kept no manifest."""
        with self._manifest_lock:
            for name in names:
                if name not in self._manifest.checksums and (self.path / name).is_file():
                    self._manifest.set_checksums(name, [compute_sha256(self.path / name)])

    def rename_to_backup(self, name: str) -> Path:
        """Rename the file `name` to the first unused `STEM.previous-N.SUFFIX`, and return that path."""
        path, number = self.path / name, 1
        while (backup_path := path.with_stem(f"{path.stem}.previous-{number}")).exists(follow_symlinks=False):
            number += 1
        return path.rename(backup_path)


@contextmanager
def open_output_directory(
    path: str | PathLike[str],
    output_patterns: Sequence[str] = (),
    *,
    input_paths: Iterable[Path] = (),
    subdirectory_names: Sequence[str] = (),
    lock_timeout_s: float = 0,
) -> Iterator[OutputDirectory]:
    """Check, create and lock an output directory. A refusal comes before anything is created or changed.

    Args:
        path: The directory.
        output_patterns: Globs of the files that the command will replace. Each existing match must be managed.
        input_paths: The files and directories that the command reads. None may be directly in the directory.
        subdirectory_names: The subdirectories that the command writes in. No input may be under one of them.
        lock_timeout_s: How long to wait for another process that holds the directory.

    Raises:
        FileError: The directory holds inputs, a file would be lost, or another process holds the lock.
    """
    from filelock import FileLock, Timeout

    path = Path(path)
    if path.exists() and not path.is_dir():
        raise FileError(path, "is a file, and --out must be a directory.")
    require_separate_from_inputs(path, input_paths, subdirectory_names)
    if not lock_timeout_s:  # with a timeout, the process that holds the lock may be replacing these files
        unlocked_directory = OutputDirectory(path)
        unlocked_directory.require_writable(*unlocked_directory.list_files(*output_patterns))
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK_NAME).acquire(timeout=lock_timeout_s)
    except Timeout:
        raise FileError(
            path, "another irinspect command is writing here; wait for it, or choose another --out."
        ) from None
    with lock:
        directory = OutputDirectory(path)
        if lock_timeout_s:
            directory.require_writable(*directory.list_files(*output_patterns))
        for parent_path in (path, *(path / name for name in subdirectory_names)):
            remove_temporary_files(parent_path)
        yield directory


def require_separate_from_inputs(
    output_path: Path, input_paths: Iterable[Path], subdirectory_names: Sequence[str] = ()
) -> None:
    """Refuse an output directory in which a command would write beside or over its inputs.

    Args:
        output_path: The output directory.
        input_paths: Input files and directories. Links are followed.
        subdirectory_names: The subdirectories of `output_path` that the command writes in.

    Raises:
        FileError: `output_path` is an input directory or holds an input file, or a subdirectory holds an input.
    """
    real_output_path = output_path.resolve()
    subdirectories = [(output_path / name).resolve() for name in subdirectory_names]
    real_paths = (input_path.resolve() for input_path in input_paths)
    for input_directory in {path if path.is_dir() else path.parent for path in real_paths}:
        if input_directory == real_output_path or any(map(input_directory.is_relative_to, subdirectories)):
            raise FileError(
                output_path,
                f"holds the inputs ({input_directory}), and nothing is written beside them; choose another --out.",
            )


def compute_sha256(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file at `path`."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
