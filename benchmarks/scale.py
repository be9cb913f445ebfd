"""Time and memory on large inputs: an archive, large frames, a long sequence and 100,000 labels.

Needs Chromium and the `test` extra.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import tifffile
from playwright.sync_api import sync_playwright

from benchmarks.harness import IRINSPECT_COMMAND, get_data_path, publish_table, repeat_files, time_process

_SURVEY_FRAME_COUNTS = (320, 2000, 50_000)
_LARGE_FRAME_COUNT = 100
_SEQUENCE_REPEAT_COUNT = 100
_LABELLED_IMAGE_COUNT, _BOXES_PER_IMAGE = 2000, 50
type Rows = Iterator[list[object]]


def time_command(step: str, input_description: str, *arguments: object) -> list[object]:
    """Run irinspect with `arguments`, and return a row of the table."""
    timing = time_process([*IRINSPECT_COMMAND, *arguments])
    return [step, input_description, round(timing.seconds, 2), round(timing.megabytes)]


def time_page_load(page_path: Path) -> float:
    """Return the seconds until a run's page has drawn its first thermogram."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_time = time.perf_counter()
        page.goto(page_path.as_uri())
        page.wait_for_selector(".card img")
        return round(time.perf_counter() - start_time, 2)


def time_surveys(grid_paths: list[Path], work_directory: Path) -> Rows:
    """Time `inspect` and its page at each size, a repeat of the largest survey, and `report` on the smallest."""
    for frame_count in _SURVEY_FRAME_COUNTS:
        input_directory = repeat_files(grid_paths, frame_count, work_directory / f"in{frame_count}")
        run_directory, description = work_directory / f"run{frame_count}", f"{frame_count} frames"
        arguments = "inspect", input_directory, "--out", run_directory
        yield time_command("inspect", description, *arguments)
        page_load_s = time_page_load(run_directory / "report.html")
        yield ["the page, until its first thermogram shows", description, page_load_s, ""]
    yield time_command("inspect again, nothing changed", description, *arguments)
    min_count = _SURVEY_FRAME_COUNTS[0]
    yield time_command(
        "report: page, PDF and workbook", f"{min_count} frames", "report", work_directory / f"run{min_count}"
    )


def time_large_frames(grid_paths: list[Path], work_directory: Path) -> Rows:
    """Time `detect` and `inspect` on upscaled frames, and `inspect` on one long sequence."""
    (input_directory := work_directory / "large").mkdir()
    for path in grid_paths[:_LARGE_FRAME_COUNT]:
        tifffile.imwrite(input_directory / path.name, cv2.resize(tifffile.imread(path), (1280, 1024)))
    for command in ("detect", "inspect"):
        yield time_command(
            command, f"{_LARGE_FRAME_COUNT} frames of 1280x1024", command, input_directory, "--out", "run"
        )
    sequence_path = max(get_data_path("cameras").rglob("*.[cC][sS][qQ]"), key=lambda path: path.stat().st_size)
    (input_directory := work_directory / "sequence").mkdir()
    byte_count = (input_directory / "long.csq").write_bytes(sequence_path.read_bytes() * _SEQUENCE_REPEAT_COUNT)
    yield time_command("inspect", f"a sequence of {byte_count >> 20} MB", "inspect", input_directory, "--out", "run")


def time_large_dataset(work_directory: Path) -> Rows:
    """Time the data set commands and `evaluate` on images with many random boxes."""
    rng, root = np.random.default_rng(0), work_directory / "set"
    for name in ("images", "labels"):
        (root / name).mkdir(parents=True)
    image_paths = get_data_path("substation-thermal/train/palette").iterdir()
    for index, path in zip(range(_LABELLED_IMAGE_COUNT), cycle(image_paths)):
        shutil.copyfile(path, root / f"images/{index}.jpg")
        class_ids = rng.integers(4, size=_BOXES_PER_IMAGE)
        boxes = rng.uniform(0.1, 0.6, (_BOXES_PER_IMAGE, 4)) + np.array([0.3, 0.3, 0, 0])
        np.savetxt(root / f"labels/{index}.txt", np.column_stack([class_ids, boxes]), "%g")
    (config_path := root / "data.yaml").write_text("val: images\nnames: [arrester, breaker, transformer, insulator]")
    description = f"{_LABELLED_IMAGE_COUNT * _BOXES_PER_IMAGE:,} labels on {_LABELLED_IMAGE_COUNT:,} images"
    for command in ("dataset check", "dataset convert --to coco --out out", "evaluate --out out"):
        yield time_command(command.split(" --")[0], description, *command.split(), "--data", config_path)


def main() -> None:
    grid_paths = sorted(get_data_path("substation-thermal").glob("*/celsius/*"))
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        rows = [
            *time_large_frames(grid_paths, work_directory),
            *time_large_dataset(work_directory),
            *time_surveys(grid_paths, work_directory),
        ]
    publish_table("speed/scale", ("step", "input", "seconds", "peak_mb"), rows)


if __name__ == "__main__":
    main()
