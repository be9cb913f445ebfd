"""The resumable engine: reading, detection and a job's step for every input whose stored result is out of date."""

import hashlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import batched
from pathlib import Path

from sqlalchemy import select

from irinspect.batch.frame_tables import FrameKeys, delete_frames, frames_table, insert_frames
from irinspect.batch.planning import RunPlan
from irinspect.batch.records import FrameRecord
from irinspect.batch.run_database import FORMAT_VERSION
from irinspect.batch.runs import Run
from irinspect.batch.tasks import FrameSteps, Task, TaskResult, run_tasks
from irinspect.batch.workers import Workers
from irinspect.runtime.progress import track_progress

log = logging.getLogger("irinspect")
_BATCH_SIZE = 16
_COMMIT_INTERVAL_S = 1.0
type ProgressCallback = Callable[[int, int], None]


class RunCancelled(Exception):
    """The `stop` event ended a run before its last input. The same call continues the run."""


@dataclass(frozen=True)
class RunSummary:
    """The result of a batch run.

    Attributes:
        out: The run directory.
        frames: The number of inputs with each status.
        detections: The number of boxes.
        unmeasured_count: The number of thermograms that an inspection read but could not measure.
        reaches_fail_on: Whether a finding has the grade of `fail_on`, or a worse one.
    """

    out: Path
    frames: Counter[str]
    detections: int
    unmeasured_count: int = field(default=0, kw_only=True)
    reaches_fail_on: bool = field(default=False, kw_only=True)

    @property
    def exit_status(self) -> int:
        """3 if `reaches_fail_on`; 2 if no input could be read; 1 if one failed or was not measured; otherwise 0."""
        if self.reaches_fail_on:
            return 3
        if not (self.frames["ok"] or self.frames["no_temperatures"]):
            return 2
        return 1 if self.frames["failed"] or self.unmeasured_count else 0


def count_results(records: Iterable[FrameRecord]) -> tuple[Counter[str], int]:
    """Return the `frames` and `detections` of `RunSummary` for `records`."""
    statuses, detection_count = Counter[str](), 0
    for record in records:
        statuses[record.status] += 1
        detection_count += len(record.detections)
    return statuses, detection_count


@dataclass(frozen=True)
class BatchEngine[Details]:
    """Brings the frames of a run up to date. The caller then marks the run complete.

    Attributes:
        run: The open run.
        plan: The result of `plan_run`.
        workers: Where the tasks run.
        save_details: Inserts the job's rows for some results, after their frames.
        job_key: Everything apart from the tasks and the detector that the results depend on.
        on_progress: Called with the number of inputs that are done and the number of all inputs.
        stop: When it is set, the finished results are committed and `RunCancelled` is raised.
    """

    run: Run
    plan: RunPlan
    workers: Workers
    save_details: Callable[[Sequence[TaskResult[Details]]], None]
    job_key: str
    on_progress: ProgressCallback | None = None
    stop: threading.Event | None = None

    def update_frames(self, tasks: Sequence[Task], steps: FrameSteps[Details]) -> None:
        """Run `steps` for those of `tasks`, one for each input, whose stored result is missing or outdated.

        Outdated results are deleted in the first commit, so an interrupted run never mixes two sets of settings.
        """
        connection, keys = self.run.connection, self._compute_keys(tasks)
        stored_keys: dict[str, str] = dict(connection.execute(select(*frames_table.c["file", "cache_key"])).all())
        current_names = {name for name, key in stored_keys.items() if name in keys and keys[name].cache_key == key}
        delete_frames(connection, stored_keys.keys() - current_names)
        connection.commit()
        if missing_names := self.plan.missing_names:
            missing_count, example = len(missing_names), missing_names[0]
            log.warning("Dropped the results of %d deleted or changed files, such as %s", missing_count, example)
        if current_names:
            log.info("%d of %d files are unchanged since the last run here", len(current_names), len(tasks))
        self._process_tasks([task for task in tasks if task.input_file.name not in current_names], steps, keys)

    def recompute_frames(self, tasks: Sequence[Task], steps: FrameSteps[Details]) -> None:
        """Replace the stored results of `tasks` with those of `steps`."""
        if tasks:
            delete_frames(self.run.connection, (task.input_file.name for task in tasks))
            self._process_tasks(tasks, steps, self._compute_keys(tasks))

    def _process_tasks(self, tasks: Sequence[Task], steps: FrameSteps[Details], keys: dict[str, FrameKeys]) -> None:
        unsaved_results: list[TaskResult[Details]] = []
        commit_time, remaining_count = time.monotonic() + _COMMIT_INTERVAL_S, len(tasks)
        self._report_progress(remaining_count)
        batches = list(batched(tasks, _BATCH_SIZE))
        with (
            track_progress("Reading", len(tasks)) as advance,
            closing(self.workers.map_batches(partial(run_tasks, steps), batches)) as batch_results,
        ):
            while remaining_count and not (self.stop and self.stop.is_set()):
                for record, _ in (results := next(batch_results)):
                    if record.status == "failed":
                        log.warning("%s", record.message)
                unsaved_results += results
                if time.monotonic() >= commit_time:
                    self._commit_results(unsaved_results, keys)
                    unsaved_results, commit_time = [], time.monotonic() + _COMMIT_INTERVAL_S
                advance(len(results))
                self._report_progress(remaining_count := remaining_count - len(results))
            self._commit_results(unsaved_results, keys)
        if remaining_count:
            raise RunCancelled(f"{self.run.directory.path}: stopped with {remaining_count} files left to read.")

    def _commit_results(self, results: Sequence[TaskResult[Details]], keys: dict[str, FrameKeys]) -> None:
        # A failure has no cache key, so it is always tried again.
        frames = [(record, FrameKeys() if record.status == "failed" else keys[record.file]) for record, _ in results]
        insert_frames(self.run.connection, frames)
        self.save_details(results)
        self.run.connection.commit()

    def _report_progress(self, remaining_count: int) -> None:
        if self.on_progress:
            self.on_progress(len(self.plan.file_states) - remaining_count, len(self.plan.file_states))

    def _compute_keys(self, tasks: Sequence[Task]) -> dict[str, FrameKeys]:
        metadata = self.run.metadata
        run_key = FORMAT_VERSION, metadata.software_version, metadata.model_sha256, self.workers.detector_key
        run_digest, format_context = hashlib.sha256(repr((*run_key, self.job_key)).encode()).hexdigest(), cache(repr)
        keys = {}
        for file, reader_options, context in tasks:
            file_state = self.plan.file_states[file.name]
            values = run_digest, file_state, file.ignored, file.duplicate_of, reader_options, format_context(context)
            keys[file.name] = FrameKeys(file_state, hashlib.sha256(repr(values).encode()).hexdigest()[:32])
        return keys
