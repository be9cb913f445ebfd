"""How fast the app opens a survey of 2,000 simulated frames, and steps through its faults.

Needs Chromium and the `test` extra. `python -m benchmarks.app N` uses N frames, and then only prints its figures.
"""

import compileall
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.harness import IRINSPECT_COMMAND, publish_table, repeat_files, time_process
from irinspect.datasets.simulator.scene import draw_scene, write_scene

_FRAME_COUNT, _SCENE_COUNT, _FRAME_SIZE = 2000, 20, (640, 480)
_ROUND_COUNT, _STEP_COUNT, _PAUSE_BETWEEN_STEPS_MS = 5, 30, 300
_PAINTED_IMAGE = ".stage-thermogram canvas[aria-busy=false]"
# Resolves to the milliseconds from the key to the first display frame after the one with the new fault's image, and to
# the end of its save.
_TIME_STEP_SCRIPT = """async ([key, paintedImage]) => {
    const waitForFrame = () => new Promise(requestAnimationFrame);
    const getSelection = () => document.querySelector(".fault-heading").textContent;
    const [previousSelection, startMs] = [getSelection(), performance.now()];
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    do await waitForFrame();
    while (!document.querySelector(paintedImage) || !document.querySelector(".selected-marker"));
    if (getSelection() === previousSelection) throw new Error(`The key ${key} did not change the selection.`);
    await waitForFrame();
    const paintedMs = performance.now() - startMs;
    while (document.querySelector(".save-status[data-state=saving]")) await waitForFrame();
    if (document.querySelector("[role=alert]")) throw new Error(document.querySelector("[role=alert]").textContent);
    return [paintedMs, performance.now() - startMs];
}"""


def create_run(directory: Path, frame_count: int) -> Path:
    """Inspect `frame_count` distinct frames, each with a hot clamp, and return the run directory."""
    scene_paths = [directory / f"scene{seed}.tiff" for seed in range(_SCENE_COUNT)]
    for seed, path in enumerate(scene_paths):
        write_scene(path, draw_scene(("breaker", "insulator")[seed % 2], 12 + 2 * seed, seed, _FRAME_SIZE))
    frames = repeat_files(scene_paths, frame_count, directory / "frames", distinct=True)
    # Copies of one scene would be merged into one fault, unless each has its own asset.
    (sheet_path := directory / "sheet.csv").write_text(
        "file,asset\n" + "".join(f"{path.name},Q{path.stem}\n" for path in frames.iterdir())
    )
    options = "--out", directory / "run", "--unit", "C", "--model", "equipment", "--survey", sheet_path
    time_process([*IRINSPECT_COMMAND, "inspect", frames, *options])
    return directory / "run"


def time_steps(page: Page, key: str) -> tuple[list[float], list[float]]:
    """Press `key` repeatedly. Return the milliseconds until each next fault is shown, and until each is saved."""
    timings = []
    for _ in range(_STEP_COUNT):
        page.wait_for_timeout(_PAUSE_BETWEEN_STEPS_MS)
        timings.append(page.evaluate(_TIME_STEP_SCRIPT, [key, _PAINTED_IMAGE]))
    return [painted_ms for painted_ms, _ in timings], [saved_ms for _, saved_ms in timings]


def time_session(browser: Browser, run_directory: Path) -> dict[str, list[float]]:
    """Start a server, open its page, step and accept. Return the milliseconds by the name of what was timed."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    command, start_time = [*IRINSPECT_COMMAND, "app", str(run_directory), "--no-browser"], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url, address_time = server.stdout.readline().strip(), time.perf_counter()
            page.goto(url)
            page.locator(_PAINTED_IMAGE).wait_for()
            painted_time = time.perf_counter()
            print(page.get_by_text("reviewed").first.inner_text(), file=sys.stderr)
            step_ms, (accept_ms, save_ms) = time_steps(page, "j")[0], time_steps(page, "a")
        finally:
            page.close()
            server.kill()  # a clean stop would write the reports again, which is not timed here
    return {
        "from the command to the first fault": [1000 * (painted_time - start_time)],
        "from the printed address to the first fault": [1000 * (painted_time - address_time)],
        "step to the next fault": step_ms,
        "accept, until the next fault is shown": accept_ms,
        "accept, until it is saved": save_ms,
    }


def main() -> None:
    frame_count = int(sys.argv[1]) if sys.argv[1:] else _FRAME_COUNT
    compileall.compile_dir("irinspect", quiet=1)  # as pip does for an installed package
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        run_directory = create_run(Path(directory), frame_count)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rounds = [time_session(browser, run_directory) for _ in range(_ROUND_COUNT)]
    timings = {name: [value for session in rounds for value in session[name]] for name in rounds[0]}
    rows = [[name, len(ms), round(statistics.median(ms)), round(max(ms))] for name, ms in timings.items()]
    if frame_count == _FRAME_COUNT:
        publish_table("app/speed", ["action", "count", "median_ms", "max_ms"], rows)
    else:
        print(*rows, sep="\n")


if __name__ == "__main__":
    main()
