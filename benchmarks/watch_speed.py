"""The speed of `watch` as a whole process, beside ultralytics' `track`, and its memory on a long recording."""

import tempfile
from functools import cache
from pathlib import Path

import av

from benchmarks import harness, peers
from irinspect.frames.video import read_video_frames
from irinspect.watching.static_scenes import group_static_frames

_INPUT_SHAPE = (256, 416)  # a 16:9 frame at input size 416
_LOOP_COUNT = 15
_WATCH_TITLE = "irinspect watch"


def _write_looped_video(source_path: Path, target_path: Path, loop_count: int) -> None:
    with av.open(target_path, "w") as output:
        for loop_index in range(loop_count):
            with av.open(source_path) as container:
                stream = container.streams.video[0]
                if not loop_index:
                    output_stream = output.add_stream_from_template(stream)
                for packet in container.demux(stream):
                    if packet.pts is not None and packet.dts is not None:
                        offset = loop_index * (stream.duration or 0)
                        packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, output_stream
                        output.mux(packet)


@cache
def _list_group_sizes(video_path: Path) -> list[int]:
    return [len(group.frames) for group in group_static_frames(read_video_frames(video_path))]


def _build_row(title: str, video_path: Path, timing: harness.ProcessTiming, peer_s: float | None) -> list[object]:
    """`watch` counts every frame, and runs the detector on one frame of each group."""
    group_sizes = _list_group_sizes(video_path)
    frame_count, seconds = sum(group_sizes), timing.seconds
    inference_count = len(group_sizes) if title == _WATCH_TITLE else frame_count
    speed = round(seconds, 2), round(frame_count / seconds, 1), peer_s and round(peer_s / seconds, 2)
    return [title, video_path.stem, frame_count, inference_count, *speed, round(timing.megabytes)]


def _build_watch_command(video_path: Path) -> list[object]:
    return [*harness.IRINSPECT_COMMAND, "watch", video_path, "--out", "run"]


def main() -> None:
    video_paths, rows = sorted(harness.get_data_path("video").iterdir()), []
    photo_paths = sorted(harness.get_data_path("personnel/construction-ppe/images/train").iterdir())
    with tempfile.TemporaryDirectory() as temporary_directory:
        calibration_directory = harness.repeat_files(photo_paths, 16, Path(temporary_directory, "images"))
        peer_models = {
            f"ultralytics track, YOLO26n, OpenVINO{', INT8' if is_int8 else ''}": harness.export_peer_model(
                Path(temporary_directory, str(is_int8)), _INPUT_SHAPE, 1, calibration_directory if is_int8 else None
            )
            for is_int8 in (False, True)
        }
        for video_path in video_paths:
            commands = {
                title: harness.build_peer_command(peers.track_video, model, video_path, *_INPUT_SHAPE)
                for title, model in peer_models.items()
            }
            timings = harness.time_interleaved(commands | {_WATCH_TITLE: _build_watch_command(video_path)}, 3)
            fastest_peer_s = min(timings[title].seconds for title in peer_models)
            rows += [_build_row(title, video_path, timing, fastest_peer_s) for title, timing in timings.items()]
        looped_path = Path(temporary_directory, "the first, looped.mp4")
        _write_looped_video(video_paths[0], looped_path, _LOOP_COUNT)
        rows.append(
            _build_row(_WATCH_TITLE, looped_path, harness.time_process(_build_watch_command(looped_path)), None)
        )
    columns = "command", "video", "frames", "detected", "seconds", "frames_a_second", "times_fastest_peer", "peak_mb"
    harness.publish_table("speed/watch", columns, rows)


if __name__ == "__main__":
    main()
