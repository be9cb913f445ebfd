"""Ending a long command in an orderly way."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def handle_stop_signals() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C and SIGTERM set while the block runs."""
    stop = threading.Event()
    previous_handlers = {
        signal_number: signal.signal(signal_number, lambda *_: stop.set())
        for signal_number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
