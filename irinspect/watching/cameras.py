"""Live cameras. The time without frames is a `source_lost` event."""

import logging
import math
import time
from contextlib import closing

from irinspect.frames.video_camera import CameraError
from irinspect.personnel.rules import SOURCE_LOST
from irinspect.watching.camera_reader import CameraReader
from irinspect.watching.context import WatchContext
from irinspect.watching.events import Event
from irinspect.watching.static_scenes import FrameGroup
from irinspect.watching.streams import StreamProcessor, evaluate_groups

log = logging.getLogger("irinspect")
_STATUS_INTERVAL_S = 10
_MIN_TIME_STEP_S = 1e-3


def watch_camera(name: str, reader: CameraReader, source_number: int, start_time: float, context: WatchContext) -> None:
    """Check a camera's frames until `context.stop` is set.

    Args:
        name: The camera's name.
        reader: Its reader.
        source_number: The number that starts the name of its annotated copy.
        start_time: The monotonic time from which event times count.
        context: The services of the watch.
    """
    processor, event_bus = StreamProcessor(name, "camera", source_number, context, start_time), context.event_bus
    outage: Event | None = None
    failure_cause, last_time_s, last_step_s, status_time_s = "", 0.0, 0.0, -math.inf
    with closing(processor), closing(reader.read_frames(context.stop)) as items:
        for arrival_time, item in items:
            if isinstance(item, CameraError):
                if outage is None:
                    processor.close_violations()
                    log.warning("%s: lost (%s); reconnecting", name, item)
                    outage = event_bus.open_event(processor.create_event(SOURCE_LOST, last_time_s, str(item)))
                    failure_cause = f"gave no frames for part of the run: {item}."
                    processor.write_status(failure_cause, dropped_frame_count=reader.dropped_frame_count)
                continue
            time_s = max(arrival_time - start_time, last_time_s + _MIN_TIME_STEP_S)
            step_s = time_s - last_time_s if processor.frame_count and outage is None else 0
            if outage:
                log.info("%s: reconnected", name)
                event_bus.close_outage(outage, time_s)
            # One long step is a stall; two in a row are a low frame rate.
            group = FrameGroup([(time_s, item)], min(step_s, last_step_s))
            processor.process_group(*evaluate_groups(context.inspector, [group])[0])
            outage, last_time_s, last_step_s = None, time_s, step_s
            if time_s - status_time_s > _STATUS_INTERVAL_S:
                status_time_s = time_s
                processor.write_status(failure_cause, dropped_frame_count=reader.dropped_frame_count)
    if not processor.frame_count:
        outage = outage or event_bus.open_event(processor.create_event(SOURCE_LOST, 0, "no frame before the run ended"))
        failure_cause = f"gave no frames: {outage.reason}."
    if outage:
        event_bus.close_event(outage, time.monotonic() - start_time)
    processor.write_status(failure_cause, dropped_frame_count=reader.dropped_frame_count)
