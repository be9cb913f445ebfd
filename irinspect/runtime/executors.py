"""Ordered, bounded work on a `concurrent.futures.Executor`, and the executor for this machine's cores."""

import logging
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, override

log = logging.getLogger("irinspect")
_MAX_DEFAULT_THREAD_COUNT = 8
_PARENT_POLL_INTERVAL_S = 0.25


def get_cpu_count() -> int:
    """Return the number of cores that this process may use."""
    return os.process_cpu_count() or 1


def map_with_prefetch[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Yield `work(item)` for each of `items` in order, computed in threads a few items ahead of the consumer.

    Decoders, NumPy and the back ends release the GIL, so such work runs in parallel.

    Args:
        work: The function.
        items: Its arguments, which are consumed lazily.
        threads: The number of threads. By default one for each core, up to eight.
    """
    thread_count = threads or min(get_cpu_count(), _MAX_DEFAULT_THREAD_COUNT)
    with ThreadPoolExecutor(thread_count) as executor:
        yield from submit_with_prefetch(executor, work, items, 2 * thread_count)


def submit_with_prefetch[Item, Result](
    executor: Executor, work: Callable[[Item], Result], items: Iterable[Item], prefetch_count: int
) -> Generator[Result]:
    """Yield `work(item)` for each of `items` in order, with at most `prefetch_count` calls submitted ahead.

    This is `Executor.map` with a `buffersize`, which Dask's executor does not accept.
    """
    futures: deque[Future[Result]] = deque()
    try:
        for item in items:
            futures.append(executor.submit(work, item))
            if len(futures) > prefetch_count:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        for future in futures:
            future.cancel()


class LocalExecutor(ThreadPoolExecutor):
    """A thread pool in which a thread passes its call to a worker process whenever one is idle.

    The threads work while the processes start. A call's exception reaches the caller from either. The processes are
    loky's, which do not import the user's script, and they exit when this process dies.

    Args:
        thread_count: The number of concurrent calls.
        process_count: The number of worker processes. With more than 0, calls must be picklable.
        warm_up: Runs once in each process before it receives calls.
    """

    def __init__(self, thread_count: int, process_count: int, warm_up: Callable[[], object]) -> None:
        super().__init__(thread_count)
        self._process_pools = [_create_process_pool() for _ in range(process_count)]
        self._idle_pools: SimpleQueue[Executor] = SimpleQueue()
        self._is_stopping = False
        for pool in self._process_pools:
            pool.submit(warm_up).add_done_callback(partial(self._activate_pool, pool))

    @override
    def submit[Result](self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return super().submit(self._dispatch_call, partial(function, *args, **kwargs))

    @override
    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Wait for the running calls, then stop the processes."""
        try:
            super().shutdown(wait, cancel_futures=cancel_futures)
        finally:
            self._is_stopping = True
            for pool in self._process_pools:
                pool.shutdown(kill_workers=True)

    def _activate_pool(self, pool: Executor, warm_up: Future[object]) -> None:
        if self._is_stopping:
            return
        if error := warm_up.exception():
            log.warning("A worker process could not start, and the run continues without it: %r", error)
        else:
            self._idle_pools.put(pool)

    def _dispatch_call[Result](self, call: Callable[[], Result]) -> Result:
        try:
            pool = self._idle_pools.get_nowait()
        except Empty:
            return call()
        try:
            result = pool.submit(call).result()
        except BrokenExecutor as error:
            log.warning("A worker process died, and the run continues without it: %s", error)
            return call()
        self._idle_pools.put(pool)
        return result


def _create_process_pool() -> Any:
    from loky import ProcessPoolExecutor

    # PYTHONSAFEPATH keeps a user's `inspect.py` in the working directory from shadowing a module.
    return ProcessPoolExecutor(1, initializer=_initialise_process, initargs=(os.getpid(),), env={"PYTHONSAFEPATH": "1"})


def _initialise_process(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    os.dup2(2, 1)  # stdout is for the command's result, and a camera maker's library may print
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_INTERVAL_S)
    os._exit(1)
