"""Photos, in which every violation is an event."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import batched, chain, islice, takewhile
from pathlib import Path

from irinspect.batch.reading import read_frame_groups
from irinspect.frames.discover import InputFile
from irinspect.frames.frame import Frame
from irinspect.frames.read import read_as_stored
from irinspect.personnel.rules import RuleSet
from irinspect.personnel.verdicts import Person
from irinspect.runtime.errors import FileError
from irinspect.runtime.executors import map_with_prefetch
from irinspect.runtime.progress import track_progress
from irinspect.watching.context import WatchContext
from irinspect.watching.drawing import encode_snapshot
from irinspect.watching.events import Event, round_box
from irinspect.watching.records import PersonRecord, SourceRecord, create_failed_source

log = logging.getLogger("irinspect")


@dataclass(frozen=True)
class _PhotoResult:
    source: SourceRecord
    people: list[PersonRecord] = field(default_factory=list)
    events: list[tuple[Event, bytes]] = field(default_factory=list)
    """Each with its snapshot."""


def check_photos(photos: Sequence[InputFile], context: WatchContext) -> None:
    """Evaluate `photos` and store their results, until they end or `context.stop` is set."""
    backend = context.inspector.backend
    batches = takewhile(lambda _: not context.stop.is_set(), batched(photos, backend.batch_size))
    results = map_with_prefetch(partial(_evaluate_batch, context), batches, backend.thread_count)
    with track_progress("Photos", len(photos)) as advance:
        for result in chain.from_iterable(results):
            if result.source.status == "failed":
                log.warning("%s", result.source.message)
            for event, snapshot_jpeg in result.events:
                context.event_bus.close_event(context.event_bus.open_event(event, snapshot_jpeg), end_s=0)
            context.writer.write_sources([result.source])
            context.writer.write_people(result.people)
            advance(1)


def read_photo(path: Path) -> Frame:
    """Return the photo at `path`; raise `FileError` if it is unreadable or is a thermogram."""
    if (frame := read_as_stored(path)).has_temperatures:
        raise FileError(path, "is a thermogram, which does not show helmets; use `irinspect inspect`.")
    return frame


def _evaluate_batch(context: WatchContext, photos: Sequence[InputFile]) -> list[_PhotoResult]:
    inspector, results = context.inspector, []
    for frames, failures in read_frame_groups({photo.name: partial(read_photo, photo.path) for photo in photos}):
        results += [_PhotoResult(create_failed_source(name, cause)) for name, cause in failures.items()]
        for (name, frame), people in zip(frames.items(), inspector(list(frames.values())), strict=True):
            results.append(_build_result(name, frame, people, inspector.rule_set))
            context.writer.offer_camera_image(context.camera_name, frame, bool(people))
    return results


def _build_result(name: str, frame: Frame, people: list[Person], rule_set: RuleSet) -> _PhotoResult:
    result = _PhotoResult(SourceRecord(name, "ok", "", "photo", frame.width, frame.height, frame_count=1))
    for rule_name in rule_set.rule_names:
        is_crew_rule = rule_set.is_crew_rule(rule_name)
        subjects = {number: person for number, person in enumerate(people, 1) if rule_name in person.verdicts}
        for number, person in islice(subjects.items(), 1 if is_crew_rule else None):
            person_id, (outcome, reason) = None if is_crew_rule else number, person.verdicts[rule_name]
            result.people.append(PersonRecord(name, person_id, rule_name, outcome, reason))
            if outcome == "violates":
                box = round_box(person.box)
                event = Event(source=name, rule=rule_name, start_s=0, reason=reason, person_id=person_id, box=box)
                marked_people = subjects.values() if is_crew_rule else [person]
                result.events.append((event, encode_snapshot(frame, marked_people, rule_name, rule_set.zones)))
    return result
