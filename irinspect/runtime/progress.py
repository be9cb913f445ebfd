"""Progress bars on stderr, with the remaining time."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

log = logging.getLogger("irinspect")
console = Console(stderr=True)
_LOG_INTERVAL_S = 30


@contextmanager
def track_progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Show progress if the `irinspect` logger is at INFO: as a bar on a terminal, and as log lines elsewhere.

    Args:
        title: The name of the work.
        total: The number of steps.
        done: The number of steps that were completed before.

    Yields:
        A function that advances by a number of steps.
    """
    shows_bar = console.is_terminal and log.isEnabledFor(logging.INFO)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not shows_bar) as bar:
        task_id = bar.add_task(title, total=total, completed=done)
        start_time = log_time = time.monotonic()
        step_count = 0

        def advance(increment: int) -> None:
            nonlocal step_count, log_time
            step_count += increment
            bar.advance(task_id, increment)
            if not shows_bar and step_count and (now := time.monotonic()) - log_time > _LOG_INTERVAL_S:
                log_time = now
                remaining = timedelta(seconds=round((now - start_time) / step_count * (total - done - step_count)))
                log.info("%s: %d of %d, %s left", title, done + step_count, total, remaining)

        yield advance
