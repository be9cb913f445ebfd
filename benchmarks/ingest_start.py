"""How soon `ingest` starts a large survey among many finished ones: `python -m benchmarks.ingest_start`.

The finished surveys are empty files with one shared result. `ingest` looks only at their names, sizes and timestamps.
"""

import logging
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import psutil
import typer

import irinspect
from benchmarks.harness import IRINSPECT_COMMAND, get_data_path, publish_table, repeat_files, time_process
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.ingest.scanning import scan_directory
from irinspect.ingest.state import IngestState

_POLL_INTERVAL_S = 0.02


def create_finished_surveys(drop_path: Path, output_path: Path, survey_count: int, file_count: int) -> None:
    """Ingest one real survey, and store its result for `survey_count` directories of `file_count` files."""
    drop_path.mkdir()
    repeat_files(sorted(get_data_path("substation-thermal/test/celsius").iterdir()), 2, drop_path / "real")
    (template,) = irinspect.ingest_surveys(drop_path, output_path, quiet_period_s=0).surveys
    state = IngestState(output_path)
    for survey_index in range(survey_count - 1):
        (directory := drop_path / f"survey{survey_index:03}").mkdir()
        for file_index in range(file_count):
            (directory / f"IR_{file_index:04}.jpg").touch()
        (output_path / directory.name).mkdir()
        (output_path / directory.name / RUN_DATABASE_NAME).hardlink_to(output_path / "real" / RUN_DATABASE_NAME)
        state.save_survey(replace(template, name=directory.name, fingerprint=scan_directory(directory).fingerprint))


def time_start(command: list[object], run_path: Path) -> tuple[float, float]:
    """Return the wall time and the CPU time until `command` has loaded its model and opened the run's database."""
    start_time = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not (run_path / RUN_DATABASE_NAME).exists():
            if process.poll() is not None:
                raise RuntimeError(f"{command} ended with status {process.returncode} before it wrote {run_path}")
            time.sleep(_POLL_INTERVAL_S)
        times = time.perf_counter() - start_time, sum(psutil.Process(process.pid).cpu_times()[:2])
        process.terminate()
    return times


def main(survey_count: int = 500, file_count: int = 200, frame_count: int = 2000) -> None:
    """Time a call with nothing to do, and the start of a new survey of `frame_count` frames."""
    logging.getLogger("irinspect").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as directory:
        drop_path, output_path = Path(directory, "drop"), Path(directory, "out")
        create_finished_surveys(drop_path, output_path, survey_count, file_count)
        command: list[object] = [*IRINSPECT_COMMAND, "ingest", drop_path, "--out", output_path, "--quiet-period", 0]
        idle_s = time_process(command).seconds
        repeat_files(sorted(get_data_path("substation-thermal").glob("*/celsius/*")), frame_count, drop_path / "zone")
        start_s, start_cpu_s = time_start(command, output_path / "zone")
    description = f"{survey_count} of {file_count} files each"
    rows = [
        [f"start of a new survey of {frame_count} frames", description, f"{start_s:.2f}", f"{start_cpu_s:.2f}"],
        ["a whole call with nothing to do", description, f"{idle_s:.2f}", ""],
    ]
    publish_table("ingest/start", ("measurement", "finished_surveys", "seconds", "cpu_seconds"), rows)


if __name__ == "__main__":
    typer.run(main)
