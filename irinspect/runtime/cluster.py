"""A Dask cluster as a `concurrent.futures.Executor`."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any

from irinspect.runtime.errors import InputError
from irinspect.runtime.extras import require_extra

log = logging.getLogger("irinspect")
_CONNECT_TIMEOUT_S = 20


class Cluster:
    """A connection to a scheduler that has workers.

    Attributes:
        executor: Submits calls to the workers.
        thread_count: The total number of their threads.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self.executor: Executor = client.get_executor(pure=False)
        self.thread_count: int = sum(client.nthreads().values())

    def call_on_workers[Result](self, function: Callable[[], Result]) -> list[Result]:
        """Call `function` once on each worker, and return the results."""
        return list(self._client.run(function).values())


@contextmanager
def connect_to_cluster(address: str) -> Iterator[Cluster]:
    """Connect to the Dask scheduler at `address`.

    Raises:
        InputError: Dask is not installed, the scheduler does not answer or has no workers, or the cluster fails.
    """
    require_extra("cluster", "--scheduler")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"no Dask scheduler answers at {address}; give it as tcp://HOST:PORT.") from None
    with client:
        try:
            client.wait_for_workers(1, _CONNECT_TIMEOUT_S)
        except TimeoutError:
            raise InputError(f"the scheduler at {address} has no workers; start `dask worker {address}`.") from None
        log.info("Sharing the work among %d workers", len(client.nthreads()))
        try:
            yield Cluster(client)
        except (KilledWorker, CancelledError) as error:
            raise InputError(f"the cluster failed ({error!r}); repeat the command to resume.") from None
