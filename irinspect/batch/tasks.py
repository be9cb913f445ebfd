"""The work on each frame, which is the same in a thread, a worker process and a cluster's worker."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from irinspect.batch.reading import read_frame_groups
from irinspect.batch.records import FrameRecord, replace_surrogates
from irinspect.detection.detections import Detections
from irinspect.detection.detector import Detector
from irinspect.frames.discover import InputFile
from irinspect.frames.frame import Frame
from irinspect.frames.non_inputs import describe_by_content
from irinspect.frames.read import read_frame
from irinspect.runtime.errors import FileError


class Task(NamedTuple):
    """One input and everything specific to it that its result depends on. The engine interprets none of it.

    Attributes:
        input_file: The input.
        reader_options: The keyword arguments of `read_frame`.
        context: A value for the job's `FrameSteps`.
    """

    input_file: InputFile
    reader_options: Mapping[str, Any]
    context: Hashable = None


class TaskResult[Details](NamedTuple):
    """The shared record of one input, and the job's `details`, which are None if it was not read."""

    record: FrameRecord
    details: Details | None = None


@dataclass(frozen=True)
class FrameSteps[Details]:
    """A job's steps for each frame that could be read. They must be picklable.

    Attributes:
        process_frame: The step after detection.
        screen_frame: The step before detection. If it returns a result, the frame gets no further step.
        adapt_detector: Returns the detector to use in place of the loaded one.
    """

    process_frame: Callable[[Task, Frame, Detections], TaskResult[Details]]
    screen_frame: Callable[[Task, Frame], TaskResult[Details] | None] | None = None
    adapt_detector: Callable[[Detector], Detector] | None = None


def run_tasks[Details](
    steps: FrameSteps[Details], detector: Detector, tasks: Sequence[Task]
) -> list[TaskResult[Details]]:
    """Read, detect and process `tasks`, and return one result for each. An unreadable input gives a `failed` record."""
    results: list[TaskResult[Details]] = []
    detector, tasks_by_name = steps.adapt_detector(detector) if steps.adapt_detector else detector, {}
    for task in tasks:
        if record := _build_skipped_record(task.input_file):
            results.append(TaskResult(record))
        else:
            tasks_by_name[task.input_file.name] = task
    readers = {name: partial(_read_task, task) for name, task in tasks_by_name.items()}
    for frames, failures in read_frame_groups(readers):
        for name in list(frames):
            if steps.screen_frame and (result := steps.screen_frame(tasks_by_name[name], frames[name])):
                results.append(result)
                del frames[name]
        for (name, frame), detections in zip(frames.items(), detector.detect_batch([*frames.values()]), strict=True):
            results.append(steps.process_frame(tasks_by_name[name], frame, detections))
        for name, cause in failures.items():
            results.append(TaskResult(_build_unreadable_record(tasks_by_name[name].input_file, cause)))
    return results


def _build_skipped_record(input_file: InputFile) -> FrameRecord | None:
    if input_file.ignored:
        return FrameRecord(input_file.name, "ignored", replace_surrogates(input_file.ignored))
    if original := input_file.duplicate_of:
        return FrameRecord(input_file.name, "duplicate", f"is a copy of {original}.", related_file=original)
    return None


def _build_unreadable_record(input_file: InputFile, cause: str) -> FrameRecord:
    if reason := describe_by_content(input_file.path):
        return FrameRecord(input_file.name, "ignored", reason)
    return FrameRecord(input_file.name, "failed", replace_surrogates(f"{input_file.name}: {cause}"))


def _read_task(task: Task) -> Frame:
    input_file = task.input_file
    if input_file.unreadable:
        raise FileError(input_file.path, input_file.unreadable)
    return read_frame(input_file.path, span=input_file.span, **task.reader_options)
