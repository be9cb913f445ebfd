"""Time and memory of merging and of a review in large surveys.

The frames are the real thermograms, repeated with a small offset, so the faults are many times as large as real ones.
Usage: python -m benchmarks.fault_scale [FRAME_COUNT ...]
"""

import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import IRINSPECT_COMMAND, get_data_path, publish_table, repeat_files, time_process
from irinspect.batch.runs import reopen_run
from irinspect.inspection.fault_store import merge_findings
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.review_changes import EditFault
from irinspect.inspection.review_session import ReviewSession, open_review
from irinspect.inspection.schema import merge_state_table

_FRAME_COUNTS = (2000, 20_000)
_DECISION_COUNT = 50
type Rows = Iterator[tuple[str, float, float | None, float | None]]


def time_call(function: Callable[[], object]) -> tuple[float, float]:
    """Return the wall seconds and the CPU seconds of a call."""
    start_times = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - start_times[0], time.process_time() - start_times[1]


def time_merging(run_directory: Path) -> Rows:
    """Time the merge of a finished run, and then trace its allocations. The run is not changed."""
    with reopen_run(run_directory, INSPECT_SCHEMA) as run:

        def merge_again() -> None:
            run.connection.execute(merge_state_table.delete())
            merge_findings(run.connection)

        seconds = time_call(merge_again)
        tracemalloc.start()
        merge_again()
        yield "merging alone", *seconds, tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()


def reject_first_fault(review: ReviewSession) -> None:
    """Reject a fault, which renumbers all, and load the next fault's grid."""
    survey, revision = review.get_state()
    change = EditFault(fault_id=survey.faults[0].fault_id, status="rejected")
    review.apply_change(change, reviewer="Benchmark", revision=revision)
    review.load_grid(review.get_state().survey.faults[0].representative.file)


def time_review(run_directory: Path) -> Rows:
    """Time decisions, and then the opening of the run with them."""

    def open_run() -> int:
        with open_review(run_directory) as review:
            return len(review.get_state().survey.faults)

    with open_review(run_directory) as review:
        decision_count = min(_DECISION_COUNT, len(review.get_state().survey.faults))
        wall_s, cpu_s = zip(
            *(time_call(lambda: reject_first_fault(review)) for _ in range(decision_count)), strict=True
        )
    yield "a decision and the next fault, median", statistics.median(wall_s), statistics.median(cpu_s), None
    yield "a decision and the next fault, slowest", max(wall_s), max(cpu_s), None
    yield "opening for review", *time_call(open_run), None


def main() -> None:
    grid_paths, rows = sorted(get_data_path("substation-thermal").glob("*/celsius/*.tiff")), []
    for frame_count in map(int, sys.argv[1:] or _FRAME_COUNTS):
        with tempfile.TemporaryDirectory() as work_directory:
            input_directory = repeat_files(grid_paths, frame_count, Path(work_directory, "in"), distinct=True)
            run_directory = Path(work_directory, "run")
            timing = time_process(
                [*IRINSPECT_COMMAND, "inspect", input_directory, "--out", run_directory, "--unit", "C"]
            )
            steps = [
                ("inspect", timing.seconds, None, timing.megabytes),
                *time_merging(run_directory),
                *time_review(run_directory),
            ]
            rows += [[frame_count, step, *(value and round(value, 3) for value in values)] for step, *values in steps]
    publish_table("faults/scale", ("frames", "step", "seconds", "cpu_seconds", "peak_mb"), rows)


if __name__ == "__main__":
    main()
