"""Delivery of alerts. Each receiver has a queue and a thread, so it delays neither the watch nor another receiver."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from irinspect.watching.alert_messages import Alert, AlertSummary, Message, create_alert
from irinspect.watching.events import EventBus, EventUpdate
from irinspect.watching.records import AlertRecord
from irinspect.watching.writer import RunWriter

if TYPE_CHECKING:
    from irinspect.watching.alert_receivers import Receiver

log = logging.getLogger("irinspect")


@dataclass(frozen=True)
class DeliveryPolicy:
    """The limits of delivery to one receiver.

    Attributes:
        max_message_count: The most alerts that are queued within `rate_window_s`, and at one time.
        rate_window_s: The sliding window of the rate limit.
        summary_interval_s: How long alerts that are held back wait for their summary, and a failed summary for a retry.
        first_retry_delay_s: The delay after a failure. It doubles with each further one, up to `summary_interval_s`.
        max_alert_age_s: The age after which a failed alert is held back for the summary, and is not retried.
        idle_timeout_s: When the watch ends, how long to wait for the next delivery.
        close_timeout_s: When the watch ends, how long to wait in all.
    """

    max_message_count: int = 30
    rate_window_s: float = 600
    summary_interval_s: float = 60
    first_retry_delay_s: float = 1
    max_alert_age_s: float = 300
    idle_timeout_s: float = 10
    close_timeout_s: float = 60


DELIVERY_POLICY = DeliveryPolicy()


class _QueuedAlert(NamedTuple):
    alert: Alert
    record: AlertRecord
    queued_time: float


@contextmanager
def deliver_alerts(
    receivers: Sequence[Receiver], event_bus: EventBus, writer: RunWriter, rule_titles: Mapping[str, str]
) -> Iterator[None]:
    """Send the alerts of the events that are published in the block, then wait a limited time for the unsent ones.

    Args:
        receivers: Each gets every alert.
        event_bus: The source of the events.
        writer: Stores the status of each delivery.
        rule_titles: The title of each rule.
    """
    queues = [_AlertQueue(receiver, writer, DELIVERY_POLICY) for receiver in receivers]

    def enqueue_update(update: EventUpdate) -> None:
        if alert := create_alert(update, rule_titles):
            for queue in queues:
                queue.enqueue_alert(alert)

    if queues:
        event_bus.subscribe(enqueue_update)
    try:
        yield
    finally:
        for queue in queues:
            queue.start_flush()
        for queue in queues:
            queue.close()


class _AlertQueue:
    """Sends alerts to one receiver in order. `_changed` guards all state, and is never held while sending."""

    def __init__(self, receiver: Receiver, writer: RunWriter, policy: DeliveryPolicy) -> None:
        self._receiver, self._writer, self._policy = receiver, writer, policy
        self._changed = threading.Condition()
        self._queue: deque[_QueuedAlert] = deque()
        self._accepted_times = deque([-math.inf] * policy.max_message_count, policy.max_message_count)
        self._summary, self._summary_time = AlertSummary(), 0.0
        self._alert_count, self._delivery_time = 0, 0.0
        self._retry_delay_s = self._retry_time = 0.0
        self._flush_time: float | None = None
        self._is_closed = False
        threading.Thread(target=self._send_until_closed, daemon=True).start()

    def enqueue_alert(self, alert: Alert) -> None:
        """Queue `alert`, or hold it back for the summary if the rate limit is reached or the queue is full."""
        with self._changed:
            self._alert_count += 1
            record = AlertRecord(self._receiver.name, self._alert_count, alert.event_id, alert.alert_type, "pending")
            now, policy = time.monotonic(), self._policy
            if now - self._accepted_times[0] < policy.rate_window_s or len(self._queue) >= policy.max_message_count:
                self._hold_back(alert, record)
            else:
                self._accepted_times.append(now)
                self._queue.append(_QueuedAlert(alert, record, now))
                self._writer.write_alert(record)
            self._changed.notify_all()

    def start_flush(self) -> None:
        """Make the next retry and the summary due now."""
        with self._changed:
            self._flush_time = self._delivery_time = time.monotonic()
            self._retry_time, self._retry_delay_s = 0, min(self._retry_delay_s, self._policy.first_retry_delay_s)
            self._changed.notify_all()

    def close(self) -> None:
        """Wait until everything is sent or a timeout after `start_flush` expires, and store the rest as failed."""
        with self._changed:
            deadline = (self._flush_time or 0) + self._policy.close_timeout_s
            while self._queue or self._summary:
                timeout_s = min(deadline, self._delivery_time + self._policy.idle_timeout_s) - time.monotonic()
                if timeout_s <= 0:
                    break
                self._changed.wait(timeout_s)
            self._is_closed = True
            self._changed.notify_all()
            if failed_count := self._writer.mark_alerts_failed(self._receiver.name):
                log.warning("Receiver %s: alerts not delivered: %d", self._receiver.name, failed_count)

    def _hold_back(self, alert: Alert, record: AlertRecord) -> None:
        if not self._summary:
            self._summary_time = time.monotonic() + self._policy.summary_interval_s
        self._summary.add_alert(alert)
        self._writer.write_alert(replace(record, status="held_back"))

    def _send_until_closed(self) -> None:
        with self._changed:
            while not self._is_closed:
                now = time.monotonic()
                if not self._queue and not self._summary:
                    self._changed.wait()
                elif now < self._retry_time:
                    self._changed.wait(self._retry_time - now)
                elif self._queue:
                    self._send_oldest_alert()
                elif now < self._summary_time and self._flush_time is None:
                    self._changed.wait(self._summary_time - now)
                else:
                    self._send_summary()

    def _send_oldest_alert(self) -> None:
        alert, record, queued_time = self._queue[0]
        record = replace(record, attempt_count=record.attempt_count + 1)
        is_delivered = self._send_message(alert.message)
        if self._is_closed:
            return
        if is_delivered:
            self._queue.popleft()
            self._writer.write_alert(replace(record, status="delivered", delivered_at=datetime.now()))
            return
        self._queue[0] = _QueuedAlert(alert, record, queued_time)
        self._writer.write_alert(record)
        # A message that the receiver always rejects must not block the later ones for ever.
        while self._queue and time.monotonic() - self._queue[0].queued_time > self._policy.max_alert_age_s:
            expired = self._queue.popleft()
            self._hold_back(expired.alert, expired.record)

    def _send_summary(self) -> None:
        (message, counts), last_sequence_number = self._summary.create_message(), self._alert_count
        if self._send_message(message) and not self._is_closed:
            self._summary.remove_counts(counts)
            self._writer.mark_alerts_summarised(self._receiver.name, last_sequence_number)
        self._summary_time = time.monotonic() + self._policy.summary_interval_s

    def _send_message(self, message: Message) -> bool:
        """Release the lock, send `message`, and update the retry delay."""
        self._changed.release()
        try:
            is_delivered = self._receiver.send_message(message)
        finally:
            self._changed.acquire()
        self._changed.notify_all()  # `close` resumes when the caller has stored the result and releases the lock
        if is_delivered:
            if self._retry_delay_s:
                log.info("Receiver %s accepts alerts again", self._receiver.name)
            self._retry_delay_s, self._delivery_time = 0, time.monotonic()
        else:
            if not self._retry_delay_s:
                log.warning("Receiver %s did not accept an alert; retrying", self._receiver.name)
            delay_s = 2 * self._retry_delay_s or self._policy.first_retry_delay_s
            self._retry_delay_s = min(delay_s, self._policy.summary_interval_s)
            self._retry_time = time.monotonic() + self._retry_delay_s
        return is_delivered
