"""`detect` and `inspect` against ultralytics' YOLO26n, and start-up time. Each figure is that of a whole process."""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import (
    IRINSPECT_COMMAND,
    Command,
    build_peer_command,
    export_peer_model,
    get_data_path,
    publish_table,
    repeat_files,
    time_interleaved,
)

_INPUT_SHAPE = (288, 384)
_SMALL_IMAGE_COUNT, _LARGE_IMAGE_COUNT = 100, 2000
_ROUND_COUNT = 3
_PEER_EXPORTS = ((1, False), (8, False), (1, True), (8, True))  # batch size, and whether it is INT8
_AVX2_PREFIX = (
    "env",
    "OV_CPU_MAX_ISA=AVX2",
    "ONEDNN_MAX_CPU_ISA=AVX2",
    "ATEN_CPU_CAPABILITY=avx2",
    "OPENCV_CPU_DISABLE=AVX512-SKX",
)
_API_SCRIPT = (
    "import sys, pathlib, irinspect; irinspect.Detector.load('equipment')(sorted(pathlib.Path(sys.argv[1]).iterdir()))"
)
_INSPECT_NAME = "irinspect inspect, temperatures"
_COLUMNS = ("command", "cpu", "images", "seconds", "images_a_second", "times_fastest_peer", "peak_mb")
type PeerModels = Mapping[str, tuple[object, int]]
"""The model argument and the batch size of each configuration of the peer."""


def time_commands(
    commands: Mapping[str, Command], instruction_set: str, image_count: int, round_count: int
) -> Iterator[list[object]]:
    """Yield a row of `_COLUMNS` for each command. Rates need an `image_count`, and ratios a second command too."""
    timings = time_interleaved(commands, round_count)
    peer_s = min((timing.seconds for name, timing in timings.items() if name.startswith("ultralytics")), default=0)
    for name, timing in timings.items():
        rate = round(image_count / timing.seconds, 1) if image_count else ""
        speedup = round(peer_s / timing.seconds, 2) if peer_s and len(timings) > 1 else ""
        yield [
            name,
            instruction_set,
            image_count or "",
            round(timing.seconds, 2),
            rate,
            speedup,
            round(timing.megabytes),
        ]


def build_commands(peer_models: PeerModels, image_count: int, work_directory: Path) -> dict[str, Command]:
    """Copy `image_count` palette images and temperature grids, and return the commands that process them."""
    image_directory, grid_directory = (
        repeat_files(
            sorted(get_data_path("substation-thermal").glob(f"*/{name}/*")),
            image_count,
            work_directory / f"{name}{image_count}",
            distinct=name == "celsius",
        )
        for name in ("palette", "celsius")
    )
    peer_commands: dict[str, Command] = {
        f"ultralytics predict, YOLO26n, {name}": build_peer_command(
            peers.predict_images, model, image_directory, *_INPUT_SHAPE, batch_size
        )
        for name, (model, batch_size) in peer_models.items()
    }
    return peer_commands | {
        "irinspect detect": [*IRINSPECT_COMMAND, "detect", image_directory, "--out", "run"],
        "irinspect Detector, from Python": [sys.executable, "-c", _API_SCRIPT, image_directory],
        _INSPECT_NAME: [*IRINSPECT_COMMAND, "inspect", grid_directory, "--out", "run"],
    }


def export_peer_models(work_directory: Path) -> dict[str, tuple[object, int]]:
    """Export each of `_PEER_EXPORTS` into `work_directory`."""
    image_paths = sorted(get_data_path("substation-thermal/train/palette").iterdir())
    calibration_directory = repeat_files(image_paths, 16, work_directory / "images")
    peer_models: dict[str, tuple[object, int]] = {}
    for batch_size, is_int8 in _PEER_EXPORTS:
        name = f"OpenVINO, INT8, batch {batch_size}" if is_int8 else f"OpenVINO, batch {batch_size}"
        directory = work_directory / f"peer{len(peer_models)}"
        model_path = export_peer_model(directory, _INPUT_SHAPE, batch_size, calibration_directory if is_int8 else None)
        peer_models[name] = model_path, batch_size
    return peer_models


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        peer_models = export_peer_models(work_directory)

        commands = build_commands(peer_models, _SMALL_IMAGE_COUNT, work_directory)
        empty_cache_prefix = "env", f"XDG_CACHE_HOME={work_directory / 'cache'}"
        commands["irinspect inspect, the first time ever"] = (*empty_cache_prefix, *commands[_INSPECT_NAME])
        rows = list(time_commands(commands, "native", _SMALL_IMAGE_COUNT, 1))

        peer_models["PyTorch, as installed"] = "yolo26n.yaml", 1
        commands = build_commands(peer_models, _LARGE_IMAGE_COUNT, work_directory)
        pytorch_commands = {name: commands.pop(name) for name in list(commands) if "PyTorch" in name}
        rows += time_commands(commands, "native", _LARGE_IMAGE_COUNT, _ROUND_COUNT)
        rows += time_commands(pytorch_commands, "native", _LARGE_IMAGE_COUNT, 1)
        avx2_commands = {
            name: (*_AVX2_PREFIX, *command)
            for name, command in commands.items()
            if not name.endswith(("batch 1", "from Python"))
        }
        rows += time_commands(avx2_commands, "AVX2", _LARGE_IMAGE_COUNT, 1)
    camera_directories = [get_data_path(f"cameras/{maker}") for maker in ("flir", "sgcc", "dji")]
    commands = {
        "irinspect --help": [*IRINSPECT_COMMAND, "--help"],
        "irinspect inspect, mixed cameras": [*IRINSPECT_COMMAND, "inspect", *camera_directories, "--out", "run"],
    }
    rows += time_commands(commands, "native", 0, _ROUND_COUNT)
    publish_table("speed/inference", _COLUMNS, rows)


if __name__ == "__main__":
    main()
