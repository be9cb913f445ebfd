"""The memory of a watch as it stores 100,000 events, and the speed of its page.

Constructed people replace the decoder and the detector. Tracking, events, snapshots, reports and alerts are those of
`watch`. The alerts go to an HTTP server in this process.
"""

import os
import resource
import shutil
import sys
import tempfile
import threading
import time
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

import irinspect
from benchmarks.harness import publish_table
from irinspect.batch.run_database import read_run
from irinspect.frames.discover import InputFile
from irinspect.frames.frame import Frame
from irinspect.personnel.verdicts import Person, Verdict
from irinspect.storage.output_directory import OutputDirectory
from irinspect.watching.context import WatchContext
from irinspect.watching.migration import SCHEMA
from irinspect.watching.page import LIVE_REPORT_WRITERS, PAGE_NAME
from irinspect.watching.static_scenes import FrameGroup
from irinspect.watching.streams import StreamProcessor

_PEOPLE = [
    Person((16 * index, 20, 16 * index + 12, 60), 0.9, True, {"no_helmet": Verdict("violates", "no helmet seen")})
    for index in range(10)
]
_VISIT = [_PEOPLE] * 4 + [[]] * 6
"""The people of each frame of one visit, which gives each person one event."""
_FRAME_INTERVAL_S = 0.8
_SAMPLE_COUNT = 5
type Measurement = tuple[str, int, float]


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(204)
        self.end_headers()


def _simulate_camera(
    event_count: int, rows: list[Measurement], recording: InputFile, source_number: int, context: WatchContext
) -> None:
    frame, visit_count = Frame(np.zeros((90, 160, 3), np.uint8)), event_count // len(_PEOPLE)
    with closing(StreamProcessor(recording.name, "camera", source_number, context, time.monotonic())) as processor:
        for visit_number in range(1, visit_count + 1):
            for people in _VISIT:
                time_s = processor.frame_count * _FRAME_INTERVAL_S
                processor.process_group(FrameGroup([(time_s, frame)], _FRAME_INTERVAL_S), people)
            if visit_number % (visit_count // _SAMPLE_COUNT) == 0:
                memory_mb = round(psutil.Process().memory_info().rss / 2**20, 1)
                rows.append(("memory_mb", visit_number * len(_PEOPLE), memory_mb))
    processor.write_status("")


def _time_page(path: Path) -> dict[str, float]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_time = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("article")
        load_time = time.perf_counter()
        page.fill("#search", "gate")
        search_s = time.perf_counter() - load_time
    return {"mb": path.stat().st_size / 2**20, "load_s": load_time - start_time, "search_s": search_s}


def main(event_count: int = 100_000) -> None:
    rows: list[Measurement] = []
    with tempfile.TemporaryDirectory() as name, HTTPServer(("127.0.0.1", 0), _WebhookHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (video_path := Path(name, "input", "gate.mp4")).parent.mkdir()
        video_path.write_bytes(os.urandom(1000))
        with patch("irinspect.watching.watch.check_recording", partial(_simulate_camera, event_count, rows)):
            result = irinspect.watch(video_path, Path(name, "run"), notify=f"json://127.0.0.1:{server.server_port}")
        server.shutdown()
        if result.events.total() != event_count or result.alerts["failed"]:
            raise RuntimeError(f"expected {event_count} events and no failed alert, got {result}")
        peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 2**10)
        measurements = {"peak_memory_mb": peak_bytes / 2**20}
        measurements |= {f"final_page_{key}": value for key, value in _time_page(result.report).items()}
        start_time = time.perf_counter()
        with read_run(result.out, SCHEMA) as connection:
            LIVE_REPORT_WRITERS[PAGE_NAME](connection, OutputDirectory(result.out), PAGE_NAME)
        measurements["live_page_write_s"] = time.perf_counter() - start_time
        measurements |= {f"live_page_{key}": value for key, value in _time_page(result.report).items()}
    rows += [(key, event_count, round(value, 2)) for key, value in measurements.items()]
    publish_table("speed/long_watch", ("measurement", "events", "value"), rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
