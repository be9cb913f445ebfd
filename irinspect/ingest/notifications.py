"""The messages of `ingest`, and their delivery through the receivers that `watch` uses."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irinspect.batch.records import FrameRecord, replace_surrogates
from irinspect.ingest.records import IngestedSurvey
from irinspect.ingest.state import IngestState, OutboxEntry
from irinspect.thermal.grading import RulePack

if TYPE_CHECKING:
    from irinspect.history.model import History
    from irinspect.inspection.faults import Fault
    from irinspect.watching.alert_receivers import Receiver

log = logging.getLogger("irinspect")
_MAX_LISTED_COUNT = 10
_MAX_FAILURES_PER_RECEIVER = 2


class Notifier:
    """Queues messages in the outbox of `state`, and sends them to `receivers`.

    A message is stored in the transaction that stores its survey, and deleted when it is delivered. So neither a kill
    nor an outage of a receiver loses it.
    """

    def __init__(self, state: IngestState, receivers: Sequence[Receiver], output_path: Path) -> None:
        self._state, self._output_path = state, output_path.absolute()
        self.receivers = {receiver.name: receiver for receiver in receivers}
        self._failure_counts = Counter[str]()

    def create_failure_entries(self, survey: IngestedSurvey, error_message: str) -> list[OutboxEntry]:
        """Return the message that `survey` has failed with `error_message`, for each receiver."""
        return self._create_entries("Survey failed", survey, [f"Error: {error_message}"])

    def create_result_entries(
        self, survey: IngestedSurvey, pack: RulePack, faults: Sequence[Fault], records: Sequence[FrameRecord]
    ) -> list[OutboxEntry]:
        """Return the message on a finished `survey` for each receiver, or none if there is nothing to report.

        Args:
            survey: The survey.
            pack: Its rule pack.
            faults: The faults to report, worst first.
            records: The files to report as not inspected.
        """
        if not faults and not records:
            return []
        lines = [
            *_format_list("Faults", [_describe_fault(fault, pack) for fault in faults]),
            *_format_list("Files not inspected", [record.message for record in records]),
            f"Report: {self._output_path / survey.name / 'report.pdf'}",
        ]
        if faults:
            return self._create_entries(pack.get_grade(faults[0].grade).title, survey, lines)
        return self._create_entries("Survey incomplete" if survey.measured_count else "Survey failed", survey, lines)

    def send_messages(self) -> None:
        """Send the outbox. A receiver that fails repeatedly is skipped, so that its timeouts delay no survey."""
        if not self.receivers:
            return
        from irinspect.watching.alert_messages import Message

        for entry in self._state.load_outbox():
            receiver = self.receivers.get(entry.receiver)
            if receiver and self._failure_counts[entry.receiver] < _MAX_FAILURES_PER_RECEIVER:
                is_delivered = receiver.send_message(Message(entry.title, entry.body))
                self._state.record_attempt(entry, is_delivered)
                if not is_delivered:
                    self._failure_counts[entry.receiver] += 1
                    log.warning("Receiver %s did not accept a message; it is kept for the next attempt", receiver.name)

    def _create_entries(self, subject: str, survey: IngestedSurvey, lines: Sequence[str]) -> list[OutboxEntry]:
        details = {"Survey": survey.display_name, "Site": survey.site, "Date": survey.date}
        body = "\n".join((*(f"{label}: {value}" for label, value in details.items() if value), *lines))
        title = f"{subject}: {survey.display_name}"
        return [OutboxEntry(name, title, replace_surrogates(body)) for name in self.receivers]


def select_unreported_faults(
    faults: Sequence[Fault],
    pack: RulePack,
    same_surveys: Iterable[IngestedSurvey],
    all_surveys: Iterable[IngestedSurvey],
    history: History | None,
) -> list[Fault]:
    """Return those of `faults` that no message has reported.

    Args:
        faults: The faults of one survey.
        pack: Its rule pack.
        same_surveys: That survey, and those that may be its earlier names.
        all_surveys: The surveys whose faults `history` may identify with those of `faults`. Such a fault is reported
            again only if its grade is now worse, or if it has come back after a repair.
        history: The history that the survey was added to, if any.
    """
    reported_ids = {finding_id for survey in same_surveys for finding_id in survey.notified_findings}
    notified = {finding_id: values for survey in all_surveys for finding_id, values in survey.notified_findings.items()}
    reported_severities: dict[str, int] = {}
    for tracked in history.faults if history else ():
        finding_ids = [observation.finding_id for observation in tracked.observations]
        entries = filter(None, map(notified.get, finding_ids))
        if severities := [pack.get_severity(grade) for grade, count in entries if count >= tracked.reopen_count]:
            reported_severities |= dict.fromkeys(finding_ids, max(severities))
    return [
        fault
        for fault in faults
        if not any(
            finding.finding_id in reported_ids
            or reported_severities.get(finding.finding_id, -1) >= pack.get_severity(fault.grade)
            for finding in fault.observations
        )
    ]


def list_notified_findings(faults: Sequence[Fault], history: History | None) -> dict[str, Sequence[Any]]:
    """Return the entries of `IngestedSurvey.notified_findings` for `faults`."""
    tracked_faults = history.faults if history else ()
    counts = {
        finding.finding_id: tracked.reopen_count for tracked in tracked_faults for finding in tracked.observations
    }
    return {
        finding.finding_id: [fault.grade, counts.get(finding.finding_id, 0)]
        for fault in faults
        for finding in fault.observations
    }


def _format_list(title: str, items: Sequence[str]) -> list[str]:
    lines = [f"{title}: {len(items)}", *(f"- {' '.join(item.split())}" for item in items[:_MAX_LISTED_COUNT])]
    omitted_count = len(items) - _MAX_LISTED_COUNT
    return [] if not items else [*lines, f"- and {omitted_count} more"] if omitted_count > 0 else lines


def _describe_fault(fault: Fault, pack: RulePack) -> str:
    finding = fault.representative.finding
    temperature = f"{'at least ' if finding.at_least else ''}{finding.max_c:.1f} °C"
    parts = fault.asset, fault.representative.file, temperature, f"{finding.delta_k:.1f} K above its reference"
    return f"{pack.get_grade(fault.grade).title}: {', '.join(filter(None, parts))}"
