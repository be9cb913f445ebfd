"""Long tasks that run in a thread while the page shows their progress."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from irinspect.app.services import depend_on_service
from irinspect.app.user_files import remember_directory
from irinspect.batch.engine import RunCancelled
from irinspect.batch.records import replace_surrogates
from irinspect.runtime.errors import FileError, InputError

log = logging.getLogger("irinspect")
type JobType = Literal["survey", "demo", "history"]
_STOP_TIMEOUT_S = 60


@dataclass
class Job:
    """The state of a task.

    Attributes:
        job_type: What it does. Only a `survey` observes `stop`.
        source: The directory from whose screen it was started, if any.
        state: `cancelled` if it ended because `stop` was set.
        done_count: The steps that are done.
        total_count: The number of steps; 0 until it is known.
        error: The message of a failure.
        result: The run or history that it wrote.
        stop: Set to request its end.
    """

    job_type: JobType
    source: Path | None = None
    state: Literal["running", "cancelled", "failed", "finished"] = "running"
    done_count: int = 0
    total_count: int = 0
    error: str = ""
    result: Path | None = None
    stop: threading.Event = field(default_factory=threading.Event)

    def set_progress(self, done_count: int, total_count: int) -> None:
        """Store that `done_count` of `total_count` steps are done."""
        self.done_count, self.total_count = done_count, total_count


class JobRegistry:
    """The latest job of each output directory. Thread-safe."""

    def __init__(self) -> None:
        self.jobs: dict[Path, Job] = {}
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()

    def is_running(self, directory: Path) -> bool:
        """Return whether a job is writing in `directory`."""
        return directory in self.jobs and self.jobs[directory].state == "running"

    def start_job(self, directory: Path, job: Job, task: Callable[[Job], Path]) -> None:
        """Run `task`, which returns the result of `job`; raise `FileError` if a job is writing in `directory`."""
        with self._lock:
            if self.is_running(directory):
                raise FileError(directory, "is being written by this app; wait until that has finished.")
            self.jobs[directory] = job
            self._threads.append(thread := threading.Thread(target=_run_task, args=(job, task), daemon=True))
            thread.start()

    def stop_jobs(self) -> None:
        """Ask each job to stop, and wait for it. One that is still running then ends as a killed process does."""
        for job in self.jobs.values():
            job.stop.set()
        for thread in self._threads:
            thread.join(_STOP_TIMEOUT_S)


def _run_task(job: Job, task: Callable[[Job], Path]) -> None:
    try:
        job.result = task(job)
        remember_directory(job.result)
        job.state = "finished"
    except RunCancelled:
        job.state = "cancelled"
    except (InputError, OSError) as error:
        job.error, job.state = replace_surrogates(str(error)).replace("another --out", "another directory"), "failed"
    except Exception as error:
        log.exception("The %s job failed", job.job_type)
        job.error, job.state = f"Internal error ({error!r}). The terminal shows the traceback.", "failed"


@contextmanager
def _open_job_registry() -> Iterator[JobRegistry]:
    registry = JobRegistry()
    try:
        yield registry
    finally:
        registry.stop_jobs()


Jobs = Annotated[JobRegistry, depend_on_service(_open_job_registry)]
"""The server's jobs, as a dependency of a route."""
