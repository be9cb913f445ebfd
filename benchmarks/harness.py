"""Timing of whole processes, and the locations of the data and the results."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import psutil
import tifffile

from benchmarks import peers
from irinspect.evaluation.machine import describe_machine
from irinspect.storage.atomic_writes import write_table, write_text

IRINSPECT_COMMAND = [sys.executable, "-m", "irinspect"]
REPORTS_DIRECTORY = Path("reports")
type Command = Sequence[object]


@dataclass(frozen=True)
class ProcessTiming:
    """The wall time of a process, and its peak memory with that of its children."""

    seconds: float
    megabytes: float


def get_data_path(name: str) -> Path:
    """Return the absolute path of `name` under `IRINSPECT_DATA`."""
    return Path(os.environ["IRINSPECT_DATA"], name).resolve()


def time_process(command: Command) -> ProcessTiming:
    """Run `command` in an empty working directory, on a POSIX system. Raise `RuntimeError` if it fails."""
    with tempfile.TemporaryDirectory() as working_directory, tempfile.TemporaryFile() as output:
        start_time, exit_event = time.perf_counter(), threading.Event()
        process = subprocess.Popen(list(map(str, command)), cwd=working_directory, stdout=output, stderr=output)
        with ThreadPoolExecutor(1) as pool:
            tree_peak_bytes = pool.submit(_poll_peak_memory, psutil.Process(process.pid), exit_event)
            _, wait_status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start_time
            exit_event.set()
        if wait_status:
            output.seek(0)
            raise RuntimeError(f"{command} failed:\n{output.read().decode()}")
    process_peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 2**10)
    return ProcessTiming(seconds, max(process_peak_bytes, tree_peak_bytes.result()) / 2**20)


def _poll_peak_memory(process: psutil.Process, exit_event: threading.Event) -> int:
    peak_bytes = 0
    while not exit_event.wait(0.5):
        with suppress(psutil.Error):
            peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in (process, *process.children())))
    return peak_bytes


def time_interleaved(commands: Mapping[str, Command], round_count: int) -> dict[str, ProcessTiming]:
    """Return each command's median time and maximum memory. They alternate, so that noise affects all equally."""
    compileall.compile_dir("irinspect", quiet=1)  # as pip does for an installed package, the peer included
    rounds = [{name: time_process(command) for name, command in commands.items()} for _ in range(round_count)]
    return {
        name: ProcessTiming(
            statistics.median(timings[name].seconds for timings in rounds),
            max(timings[name].megabytes for timings in rounds),
        )
        for name in commands
    }


def build_peer_command(function: Callable[..., None], *arguments: object) -> list[object]:
    """Return the command that calls `function`, of `benchmarks.peers`, in a separate process."""
    return [sys.executable, Path(peers.__file__).resolve(), function.__name__, *arguments]


def export_peer_model(
    directory: Path, shape: tuple[int, int], batch_size: int, calibration_directory: Path | None = None
) -> Path:
    """Export the peer's model for OpenVINO into the new `directory`, in INT8 if there are calibration images."""
    directory.mkdir()
    time_process(build_peer_command(peers.export_model, directory, *shape, batch_size, calibration_directory or ""))
    return next(directory.glob("*_openvino_model"))


def repeat_files(paths: Sequence[Path], file_count: int, directory: Path, distinct: bool = False) -> Path:
    """Fill the new `directory` with `file_count` copies of `paths`, and return it. Each repetition is one byte longer.

    With `distinct`, each repetition of the TIFFs is 0.1 K warmer, so that no grid equals another.
    """
    directory.mkdir()
    for index, path in zip(range(file_count), cycle(paths)):
        target_path = directory / f"{index:05}{path.suffix}"
        if distinct:
            tifffile.imwrite(target_path, tifffile.imread(path) + index // len(paths) / 10, compression="zlib")
        else:
            target_path.write_bytes(path.read_bytes() + b"\0" * (index // len(paths)))  # `inspect` skips exact copies
    return directory


def publish_table(name: str, columns: Sequence[str], rows: Sequence[Sequence[object]], timed: bool = True) -> None:
    """Write reports/NAME.csv and print it. If it is `timed`, also write machine.txt in its directory."""
    write_table(path := REPORTS_DIRECTORY / f"{name}.csv", columns, rows)
    print(path.read_text(encoding="utf-8"))
    if timed:
        write_text(path.with_name("machine.txt"), f"{describe_machine()}\n")
