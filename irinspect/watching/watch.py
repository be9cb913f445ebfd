"""`irinspect watch`."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from irinspect.batch.inputs import Paths, to_path_list
from irinspect.batch.run_database import read_run_metadata
from irinspect.batch.runs import start_run
from irinspect.detection.detector import Detector
from irinspect.detection.model_file import ModelFile
from irinspect.frames.video_tls import parse_fingerprint
from irinspect.personnel.rules import DEFAULT_RULE_BOOK_PATH
from irinspect.personnel.tracks import import_tracking_libraries
from irinspect.runtime.errors import FileError, InputError
from irinspect.watching import database
from irinspect.watching.alerts import deliver_alerts
from irinspect.watching.camera_reader import CameraReader
from irinspect.watching.camera_table import save_cameras
from irinspect.watching.cameras import watch_camera
from irinspect.watching.context import WatchContext
from irinspect.watching.events import EventBus, EventSubscriber, EventUpdate
from irinspect.watching.file_names import find_unused_name, format_snapshot_name
from irinspect.watching.inspector import Inspector
from irinspect.watching.live_reports import LiveReports
from irinspect.watching.migration import SCHEMA, redact_version2_files
from irinspect.watching.photos import check_photos
from irinspect.watching.recordings import check_recording
from irinspect.watching.result import WatchResult, load_result
from irinspect.watching.rule_sets import describe_rules, load_rule_sets
from irinspect.watching.sources import Sources, require_readable_source, resolve_sources
from irinspect.watching.writer import RunWriter

if TYPE_CHECKING:
    from irinspect.watching.alert_receivers import Receiver

log = logging.getLogger("irinspect")
_MAX_CONCURRENT_FILES = 2
_POLL_INTERVAL_S = 0.2


def watch(
    sources: Paths,
    out: str | PathLike[str],
    *,
    model: str | PathLike[str] = "personnel",
    work: str | None = None,
    rules: str | PathLike[str] | None = None,
    annotate: bool = False,
    duration_s: float | None = None,
    conf: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    stop: threading.Event | None = None,
    trusted_certificates: Sequence[str] = (),
    on_event: EventSubscriber | None = None,
    site: str | PathLike[str] | None = None,
    notify: str | Sequence[str] = (),
    snapshot_retention_days: float | None = None,
) -> WatchResult:
    """Check photos, recordings and RTSP cameras against personnel rules, and write a run directory.

    It ends with the files or, with cameras, after `duration_s`, on Ctrl-C, or when `stop` is set.

    Args:
        sources: Files, directories and `rtsp://` or `rtsps://` addresses. With `site`, it may be empty.
        out: The run directory.
        model: The name of a packaged personnel model, or the path of a model file.
        work: The type of work in the rule book. By default `general`. A camera's work in `site` replaces it.
        rules: A rule book file, in place of the packaged one.
        annotate: Also write each video with its boxes.
        duration_s: Stop after this many seconds.
        conf: Replaces the model's confidence thresholds.
        device: `auto`, `cpu`, `cuda` or another device of `Detector.load`.
        overwrite: Replace an earlier watch run in `out`, provided that a source gives a frame.
        stop: Set it from another thread to end the watch. It is set when the watch ends.
        trusted_certificates: The SHA-256 fingerprints of cameras' self-signed TLS certificates.
        on_event: Called when an event opens and when it closes, after the event is stored. It must return quickly,
            because other events wait for it. Its exceptions are logged, and the watch continues.
        site: A site file, which lists cameras with their names, types of work and zones.
        notify: The Apprise URLs that get an alert for each event. `${NAME}` stands for an environment variable.
        snapshot_retention_days: While the watch runs, delete each snapshot this long after its event closes.

    Returns:
        The events, and the status of each source.

    Raises:
        InputError: An argument is invalid, or `out` cannot be used. Nothing is changed.

    Example:
        >>> result = watch("site_photos", "run")
        >>> [(event.source, event.rule) for event in result.event_records]
        [('visitor.jpg', 'no_helmet')]
        >>> result.to_dataframe()["rule"].tolist()
        ['no_helmet']
    """
    if duration_s is not None and not duration_s > 0:
        raise InputError(f"duration_s (--duration) must be above 0 seconds, got {duration_s:g}.")
    if snapshot_retention_days is not None and not snapshot_retention_days > 0:
        raise InputError(
            f"snapshot_retention_days (--keep-snapshots) must be above 0 days, got {snapshot_retention_days:g}."
        )
    receivers = _create_receivers([notify] if isinstance(notify, str) else notify)
    fingerprints = set(map(parse_fingerprint, trusted_certificates))
    output_path, stop = Path(out), stop or threading.Event()
    model_file = ModelFile.open(model)
    if model_file.spec.task != "personnel":
        raise FileError(model_file.path, f"is an {model_file.spec.task} model; `watch` needs a personnel model.")
    resolved = resolve_sources(to_path_list(sources), output_path, site_path := Path(site) if site else None)
    rule_sets = load_rule_sets(Path(rules or DEFAULT_RULE_BOOK_PATH), work, model_file, resolved)
    with ThreadPoolExecutor(1) as pool:  # compiling the model releases the GIL, so the import overlaps with it
        if resolved.recordings or resolved.cameras:
            pool.submit(import_tracking_libraries)
        detector = Detector.load(model_file, device, conf)
    if overwrite and read_run_metadata(output_path):
        require_readable_source(resolved, fingerprints, stop)

    camera_names = list(resolved.cameras)
    with start_run(
        output_path, SCHEMA, model_file, resolved.paths, camera_names=camera_names, overwrite=overwrite
    ) as run:
        redact_version2_files(run.directory)
        database.save_rules(run.connection, rule_records := describe_rules(rule_sets.values(), model_file))
        database.save_site_cameras(run.connection, rule_sets)
        save_cameras(run.connection, resolved.list_cameras(rule_sets, site_path))
        writer, reports = RunWriter(run, snapshot_retention_days), LiveReports(run.directory)
        writer.write_sources(resolved.initial_records)
        writer.commit_changes()
        event_bus = EventBus(lambda event_id: find_unused_name(run.directory, format_snapshot_name(event_id)))
        event_bus.subscribe(writer.write_event)
        event_bus.subscribe(_log_event)
        if on_event:
            event_bus.subscribe(partial(_call_user_subscriber, on_event))
        contexts = {
            name: WatchContext(Inspector(detector, rule_set), event_bus, writer, stop, annotate, name)
            for name, rule_set in rule_sets.items()
        }
        rule_titles = {record.name: record.title for record, _ in rule_records if not record.not_checked_cause}
        try:
            with deliver_alerts(receivers, event_bus, writer, rule_titles):
                wait_for_tasks = partial(_update_reports_until_done, writer, reports, stop, duration_s or math.inf)
                _process_sources(resolved, fingerprints, contexts, stop, wait_for_tasks)
            writer.delete_expired_snapshots()
            writer.commit_changes()
            run.mark_complete()
        finally:
            writer.commit_changes()
            reports.write_final_reports()
        return load_result(run)


def _create_receivers(urls: Sequence[str]) -> list[Receiver]:
    if not urls:
        return []
    from irinspect.watching.alert_receivers import create_receivers

    return create_receivers(urls)


def _log_event(update: EventUpdate) -> None:
    if update.event.is_open:
        log.info("%s: %s at %.1f s", update.event.source, update.event.rule, update.event.start_s)


def _call_user_subscriber(subscriber: EventSubscriber, update: EventUpdate) -> None:
    try:
        subscriber(update)
    except Exception as error:
        log.exception("on_event failed for event %d: %r", update.event.event_id, error)


def _process_sources(
    sources: Sources,
    fingerprints: Collection[str],
    contexts: Mapping[str | None, WatchContext],
    stop: threading.Event,
    wait_for_tasks: Callable[[Sequence[Future[None]]], None],
) -> None:
    """Run a task for each source, with the context of its camera in the site file, until `wait_for_tasks` returns."""

    def get_context(source_name: str) -> WatchContext:
        context = contexts[sources.site_camera_names[source_name]]
        return replace(context, camera_name=context.camera_name or source_name)

    def check_all_photos() -> None:
        for name, photos in groupby(sources.photos, lambda photo: sources.site_camera_names[photo.name]):
            check_photos(list(photos), contexts[name])

    start_time, camera_count = time.monotonic(), len(sources.cameras)
    with (
        ThreadPoolExecutor(max(camera_count, 1)) as camera_pool,
        ThreadPoolExecutor(_MAX_CONCURRENT_FILES) as file_pool,
    ):
        tasks = []
        try:
            for number, (name, address) in enumerate(sources.cameras.items(), 1):
                log.info("Camera %d is named %s", number, name)
                reader = CameraReader(address, fingerprints)
                tasks.append(camera_pool.submit(watch_camera, name, reader, number, start_time, get_context(name)))
            if sources.photos:
                tasks.append(file_pool.submit(check_all_photos))
            for number, recording in enumerate(sources.recordings, camera_count + 1):
                tasks.append(file_pool.submit(check_recording, recording, number, get_context(recording.name)))
            wait_for_tasks(tasks)
        except KeyboardInterrupt:
            log.info("Stopping")
        finally:
            stop.set()
    for task in tasks:
        task.result()


def _update_reports_until_done(
    writer: RunWriter, reports: LiveReports, stop: threading.Event, duration_s: float, tasks: Sequence[Future[None]]
) -> None:
    deadline = time.monotonic() + duration_s
    while time.monotonic() < deadline and not stop.is_set():
        finished_tasks, running_tasks = wait(tasks, _POLL_INTERVAL_S, FIRST_EXCEPTION)
        if not running_tasks or any(task.exception() for task in finished_tasks):
            return
        writer.delete_expired_snapshots()
        if writer.commit_changes():
            reports.mark_stale()
        reports.write_due_reports()
