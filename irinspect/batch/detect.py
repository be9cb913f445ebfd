"""`irinspect detect`."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path

import cv2
from sqlalchemy import Connection

from irinspect.batch import label_files
from irinspect.batch.detect_tables import DETECT_SCHEMA, DetectSettings, settings_table
from irinspect.batch.engine import BatchEngine, RunSummary, count_results
from irinspect.batch.frame_tables import images_table, insert_rows, load_frames
from irinspect.batch.identity import compute_identity
from irinspect.batch.inputs import Paths, list_inputs, to_path_list
from irinspect.batch.planning import plan_run
from irinspect.batch.records import build_frame_record
from irinspect.batch.runs import start_run
from irinspect.batch.selection import mark_ignored_files, parse_exclude, require_inputs
from irinspect.batch.settings import load_settings, log_setting_changes, save_settings
from irinspect.batch.tables import DETECTION_COLUMNS, FRAME_COLUMNS, build_frame_row, write_rows
from irinspect.batch.tasks import FrameSteps, Task, TaskResult
from irinspect.batch.workers import locate_model, open_workers
from irinspect.datasets.formats import parse_label_format
from irinspect.detection.detections import Detections
from irinspect.detection.model_file import ModelFile
from irinspect.detection.preprocess import preprocess_image
from irinspect.detection.spec import ModelSpec
from irinspect.frames.frame import Frame
from irinspect.frames.sequence import expand_sequences
from irinspect.frames.units import parse_unit
from irinspect.storage.output_directory import require_separate_from_inputs

_LABEL_IMAGE_QUALITY = 95


def detect(
    paths: Paths,
    out: str | PathLike[str],
    *,
    model: str | PathLike[str] | None = None,
    labels: str | None = None,
    unit: str | None = None,
    scale: float | None = None,
    offset_c: float | None = None,
    exclude: str | Sequence[str] | None = None,
    conf: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    reset_settings: bool = False,
    scheduler: str | None = None,
) -> RunSummary:
    """Detect objects in every file under `paths`, and write frames.csv and detections.csv.

    A file that cannot be read becomes a `failed` row. Repeating the call reads only new and changed files, and keeps
    each of `model`, `labels`, `unit`, `scale`, `offset_c`, `exclude` and `conf` that is not given again.

    Args:
        paths: Files and directories.
        out: The run directory.
        model: A packaged model's name or a model file. By default `equipment`.
        labels: `voc`, `yolo` or `coco`, to also write labels, images and a data config for correction. Files that
            were edited since an earlier call are kept.
        unit: `C`, `F` or `K`, for temperature files that state no unit.
        scale: Kelvin per count, for files of integer counts.
        offset_c: The temperature of count zero. By default -273.15.
        exclude: Glob patterns of the files and directories to ignore.
        conf: A confidence threshold in place of the model's.
        device: `auto`, `cpu`, `cpu-float32`, `cuda`, `cuda:N` or `torch-cpu`.
        overwrite: Allow a run of other inputs, or an inspection, in `out` to be replaced.
        reset_settings: Use the defaults, not the stored settings, for the arguments that are not given.
        scheduler: The address of a Dask scheduler whose workers process the frames.

    Returns:
        The counts of frames and boxes.

    Raises:
        InputError: An argument is invalid, or something in `out` would be lost. Nothing is changed.
    """
    output_path, input_paths = Path(out), [Path(path) for path in to_path_list(paths)]
    model_file = None if model is None else ModelFile.open(model)
    given = DetectSettings(
        model=locate_model(model_file) if model_file else None,
        conf=conf,
        unit=parse_unit(unit),
        scale=scale,
        offset_c=offset_c,
        exclude=parse_exclude(exclude),
        labels=parse_label_format(labels) if labels else None,
    )
    input_files = expand_sequences(list_inputs(input_paths, output_path))
    with plan_run(output_path, DETECT_SCHEMA, input_paths, input_files, overwrite) as (plan, previous):
        stored = load_settings(previous, settings_table, DetectSettings) if previous else None
        has_labels = bool(previous and stored and (stored.labels or label_files.has_labelled_frames(previous)))
    settings = given if reset_settings else given.fill_from(stored)
    require_inputs(input_files := mark_ignored_files(input_files, settings.exclude), input_paths[0])
    model_file = model_file or settings.open_model()
    label_format = parse_label_format(settings.labels) if settings.labels else None
    options, siblings = settings.build_reader_options(input_files)
    tasks = [Task(file, options | {"siblings": siblings.get(file.path)}) for file in input_files]
    subdirectory_names = label_files.SUBDIRECTORY_NAMES if label_format else ()
    if label_format:
        require_separate_from_inputs(output_path, input_paths, subdirectory_names)
        label_files.require_label_outputs(output_path, label_format, has_labels)

    with (
        open_workers(model_file, device, settings.conf, scheduler) as workers,
        start_run(
            output_path,
            DETECT_SCHEMA,
            model_file,
            input_paths,
            overwrite=overwrite,
            resume=plan.resume,
            extra_subdirectory_names=subdirectory_names,
        ) as run,
    ):
        log_setting_changes(given, stored, settings)
        save_settings(run.connection, settings_table, settings)
        if label_format and stored and stored.labels not in (None, label_format):
            label_files.forget_labelled_frames(run.connection)
        process_frame = partial(_process_for_labelling, model_file.spec) if label_format else _process_frame
        engine = BatchEngine(run, plan, workers, partial(_save_images, run.connection), f"labels={bool(label_format)}")
        engine.update_frames(tasks, FrameSteps(process_frame))
        run.mark_complete()

        records = load_frames(run.connection)
        detection_rows = ({"file": record.file, **box._asdict()} for record in records for box in record.detections)
        write_rows(run.directory, "frames.csv", FRAME_COLUMNS, map(build_frame_row, records))
        write_rows(run.directory, "detections.csv", DETECTION_COLUMNS, detection_rows)
        if label_format:
            label_files.write_label_files(run, records, label_format, model_file.spec.names)
        return RunSummary(output_path, *count_results(records))


def _process_frame(task: Task, frame: Frame, detections: Detections) -> TaskResult[bytes]:
    # Without labels nothing of the user's is attached to a frame, so the time to hash it is saved.
    return TaskResult(build_frame_record(task.input_file.name, frame, detections))


def _process_for_labelling(spec: ModelSpec, task: Task, frame: Frame, detections: Detections) -> TaskResult[bytes]:
    """The details are a JPEG that any labelling tool can show: upright, at full size, and as the model sees it."""
    detections, identity = detections.suppress_cross_class_duplicates(), compute_identity(task.input_file)
    preprocessing = spec.preprocessing.model_copy(update={"size": max(frame.width, frame.height), "gamma": 1})
    image = preprocess_image(frame.pixels, preprocessing)[..., ::-1]
    jpeg_bytes = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _LABEL_IMAGE_QUALITY])[1].tobytes()
    return TaskResult(build_frame_record(task.input_file.name, frame, detections, identity), jpeg_bytes)


def _save_images(connection: Connection, results: Sequence[TaskResult[bytes]]) -> None:
    rows = [{"file": record.file, "preview": jpeg_bytes} for record, jpeg_bytes in results if jpeg_bytes]
    insert_rows(connection, images_table, rows)
