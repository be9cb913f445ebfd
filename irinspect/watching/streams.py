"""The processing that recordings and cameras share: tracking, events and the annotated copy."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from irinspect.frames.frame import Frame
from irinspect.personnel.timeline import CREW_ID, Change, RuleHistory, Timeline, Violation
from irinspect.personnel.tracks import PersonTracker, is_time_lapse
from irinspect.personnel.verdicts import Person
from irinspect.personnel.zones import Zone
from irinspect.watching.context import WatchContext
from irinspect.watching.drawing import BoxAnnotation, VideoWriter, draw_annotations, encode_snapshot
from irinspect.watching.events import Event, round_box
from irinspect.watching.file_names import format_video_name
from irinspect.watching.inspector import Inspector
from irinspect.watching.records import PersonRecord, SourceRecord, SourceType
from irinspect.watching.static_scenes import FrameGroup


class _Evidence(NamedTuple):
    frame: Frame
    people: Mapping[int, Person]


def evaluate_groups(inspector: Inspector, groups: Sequence[FrameGroup]) -> list[tuple[FrameGroup, list[Person]]]:
    """Return each group with the people in its first frame. A time-lapse frame is verified as a photo is."""
    frames = [group.frames[0][1] for group in groups]
    return [
        (group, inspector.verify_with_crops(frame, people) if is_time_lapse(group.frame_interval_s) else people)
        for group, frame, people in zip(groups, frames, inspector.evaluate_video_frames(frames), strict=True)
    ]


class StreamProcessor:
    """Turns the evaluated frames of one video track or camera into events and records.

    Args:
        name: The source's name.
        source_type: `recording` or `camera`.
        source_number: The number that starts the name of the annotated copy.
        context: The services of the watch.
        start_time: For a camera, the monotonic time at which the frame times are 0.
    """

    def __init__(
        self,
        name: str,
        source_type: SourceType,
        source_number: int,
        context: WatchContext,
        start_time: float | None = None,
    ) -> None:
        self.frame_count = 0
        self._name, self._source_type, self._source_number = name, source_type, source_number
        self._context, self._start_time, self._zones = context, start_time, context.inspector.rule_set.zones
        self._tracker = PersonTracker(context.inspector.rule_set.gone_after_s)
        self._timeline = Timeline[_Evidence](context.inspector.rule_set)
        self._open_events: dict[Violation[_Evidence], Event] = {}
        self._frame_size: tuple[int | None, int | None] = None, None
        self._video_writer: VideoWriter | None = None

    def process_group(self, group: FrameGroup, people: Sequence[Person]) -> None:
        """Add `group`, whose first frame has `people`. Only that frame counts towards an event."""
        time_s, frame = group.frames[0]
        tracked_people = self._tracker.update(time_s, people, group.frame_interval_s)
        evidence = _Evidence(frame, tracked_people)
        self._publish_changes(self._timeline.update(time_s, tracked_people, evidence, group.frame_interval_s))
        self.frame_count += len(group.frames)
        self._frame_size = frame.width, frame.height
        self._context.writer.offer_camera_image(self._context.camera_name, frame, bool(people))
        if self._context.annotate:
            self._write_annotated_frames(group, tracked_people)

    def create_event(self, rule: str, start_s: float, reason: str) -> Event:
        """Return an unpublished event of this source."""
        started_at = None
        if self._start_time is not None:  # from the current clock, which summer time and NTP change during a long run
            age_s = time.monotonic() - self._start_time - start_s
            started_at = datetime.fromtimestamp(int(time.time() - age_s))
        return Event(source=self._name, rule=rule, start_s=round(start_s, 2), reason=reason, started_at=started_at)

    def close_violations(self) -> None:
        """Close the open violations, and store the verdicts of the people in view."""
        self._publish_changes(self._timeline.end_histories())

    def write_status(self, failure_cause: str, notes: Sequence[str] = (), dropped_frame_count: int = 0) -> SourceRecord:
        """Store and return the source's record, which is `failed` unless `failure_cause` is empty."""
        sentences = " ".join(filter(None, (failure_cause, *notes)))
        source = SourceRecord(
            self._name,
            "failed" if failure_cause else "ok",
            sentences and f"{self._name}: {sentences}",
            self._source_type,
            *self._frame_size,
            frame_count=self.frame_count,
            dropped_frame_count=dropped_frame_count,
            annotated_video=self._video_writer.name if self._video_writer else None,
        )
        self._context.writer.write_sources([source])
        return source

    def close(self) -> None:
        """Close the open violations and the annotated copy."""
        self.close_violations()
        if self._video_writer:
            self._video_writer.close()

    def _write_annotated_frames(self, group: FrameGroup, people: Mapping[int, Person]) -> None:
        annotations = [
            self._create_annotation(person_id, person) for person_id, person in people.items() if person.verdicts
        ]
        for time_s, frame in group.frames:
            image = draw_annotations(frame, annotations, self._zones)
            if self._video_writer is None:
                name, (height, width) = format_video_name(self._source_number, self._name), image.shape[:2]
                self._video_writer = VideoWriter(self._context.writer.directory, name, width, height)
            self._video_writer.write_frame(time_s, image)

    def _create_annotation(self, person_id: int, person: Person) -> BoxAnnotation:
        if violated_rules := [rule for rule in person.verdicts if self._timeline.has_open_violation(person_id, rule)]:
            return BoxAnnotation(person.box, "violates", " ".join(violated_rules))
        if all(verdict.outcome == "complies" for verdict in person.verdicts.values()):
            return BoxAnnotation(person.box, "complies", "complies")
        return BoxAnnotation(person.box, "cant_tell", "can't tell")

    def _publish_changes(self, changes: Sequence[Change[_Evidence]]) -> None:
        for change_type, subject in changes:
            if isinstance(subject, RuleHistory):
                times_s = round(subject.first_time_s, 2), round(subject.last_observation.time_s, 2)
                record = PersonRecord(self._name, subject.person_id or None, subject.rule, *subject.verdict, *times_s)
                self._context.writer.write_people([record])
            elif change_type == "opened":
                event = self.create_event(subject.rule, subject.start_s, "")
                event, snapshot_jpeg = _attach_best_view(event, subject, self._zones)
                self._open_events[subject] = self._context.event_bus.open_event(event, snapshot_jpeg)
            elif opened_event := self._open_events.pop(subject, None):
                event, snapshot_jpeg = _attach_best_view(opened_event, subject, self._zones)
                self._context.event_bus.close_event(event, subject.end_s, snapshot_jpeg)


def _attach_best_view(event: Event, violation: Violation[_Evidence], zones: Sequence[Zone]) -> tuple[Event, bytes]:
    """Return `event` with the person of the best observation of `violation`, and the snapshot of that frame."""
    observation, is_crew = violation.best_observation, violation.person_id == CREW_ID
    event = replace(
        event,
        person_id=None if is_crew else violation.person_id,
        reason=observation.person.verdicts[violation.rule].reason,
        box=round_box(observation.person.box),
        snapshot_s=round(observation.time_s, 2),
    )
    frame, people = observation.evidence
    crew = (person for person in people.values() if violation.rule in person.verdicts)
    return event, encode_snapshot(frame, crew if is_crew else [observation.person], violation.rule, zones)
