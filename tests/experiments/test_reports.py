"""The tables and pages of `evaluate`, `compare`, `weather` and `timing`."""

import doctest
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from factories import read_table, run_cli
from PIL import Image

import irinspect
from irinspect.detection.model_file import ModelFile, write_model_file
from irinspect.experiments import latency


def has_loaded_images(page):
    return page.evaluate("document.images.length && [...document.images].every(image => image.naturalWidth)")


def write_config_with_unknown_class(scenes, directory):
    """Return a config of the scenes in which the breakers are labelled as a class that no packaged model has."""
    (path := directory / "data.yaml").write_text(
        f"path: {scenes.parent}\nval: images/val\nnames: [reactor, insulator]\naliases: {{breaker: reactor}}\n"
    )
    return path


def test_evaluate_scores_the_shared_classes_and_names_the_others(scenes, tmp_path, capsys, open_page, skip_rendering):
    _, expected_insulator, _ = irinspect.evaluate(scenes, device="cpu")[0].rows
    config_path = write_config_with_unknown_class(scenes, tmp_path)
    assert run_cli("evaluate", "--data", config_path, "--out", tmp_path / "out", "--device", "cpu") == 0
    output = capsys.readouterr()
    assert "Not scored, because equipment has no such class: reactor (6 boxes)." in output.err
    assert "reactor              6  not scored" in output.out
    insulator, reactor, mean = read_table(tmp_path / "out/metrics.csv")
    assert (reactor["label"], reactor["boxes"], reactor["ap50"]) == ("reactor", "6", "")
    assert reactor["note"].startswith("not scored")
    for row in (insulator, mean):
        assert (row["boxes"], row["note"]) == ("6", "")
        assert float(row["ap50_95"]) == round(expected_insulator.ap50_95, 4) > 0.5
    assert "reactor (6 boxes)" in open_page(tmp_path / "out/report.html").inner_text(".unscored")


def write_renamed_model(path, new_names):
    packaged = ModelFile.open("equipment")
    names = tuple(new_names.get(name, name) for name in packaged.spec.names)
    members = packaged.read_weights(), packaged.read_graph(), packaged.read_int8_graph()
    write_model_file(path, packaged.spec.model_copy(update={"names": names}), *members)


def test_compare_averages_every_model_over_the_same_classes(scenes, tmp_path, open_page, skip_rendering):
    write_renamed_model(tmp_path / "renamed.irmodel", {"breaker": "reactor"})
    models = ["equipment", tmp_path / "renamed.irmodel"]
    assert [evaluation.names for evaluation in irinspect.evaluate(scenes, models, device="cpu")] == [
        ("breaker", "insulator"),
        ("insulator",),
    ]
    first, second = (result.evaluation for result in irinspect.compare(scenes, models, tmp_path / "out", device="cpu"))
    assert first.names == second.names == ("insulator",)
    assert first.values.tolist() == second.values.tolist()
    assert "breaker (6 boxes)" in open_page(tmp_path / "out/report.html").inner_text(".unscored")


@pytest.mark.parametrize("command", ["evaluate", "compare", "weather", "timing"])
@pytest.mark.parametrize(
    ("model", "cause"), [("absent.irmodel", "no such model"), ("personnel", "has none of the classes breaker")]
)
def test_an_unusable_model_is_refused_before_any_output(scenes, tmp_path, capsys, command, model, cause):
    assert run_cli(command, "--data", scenes, "--model", "equipment", "--model", model, "--out", tmp_path / "out") == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_simulated_weather_is_scored_and_marked(tmp_path, open_page, skip_rendering):
    # Small frames, on which weather changes AP50; on the full-size scenes it is 1 in every condition.
    shutil.unpack_archive(Path(__file__).parent / "fixtures/release_0_1.tar.xz", tmp_path)
    config_path = tmp_path / "set/data.yaml"
    assert run_cli("weather", "--data", config_path, "--out", tmp_path, "--device", "cpu") == 0
    clear, *simulated = [row for row in read_table(tmp_path / "weather.csv") if row["label"] == "all"]
    assert [row["simulated"] for row in (clear, *simulated)] == ["no"] + ["yes"] * 12
    assert float(clear["ap50"]) == pytest.approx(irinspect.evaluate(config_path, device="cpu")[0].map50, abs=1e-4)
    assert max(float(row["drop"]) for row in simulated) > 0.01
    for row in simulated:
        assert float(row["drop"]) == pytest.approx(float(clear["ap50"]) - float(row["ap50"]), abs=2e-4)
    page = open_page(tmp_path / "report.html")
    assert has_loaded_images(page) and "simulated" in page.inner_text(".banner")
    for link in page.locator("a").all():
        assert (tmp_path / link.get_attribute("href")).stat().st_size


def test_real_scenarios_come_from_a_table(scenes, tmp_path, open_page):
    (table_path := tmp_path / "s.csv").write_text("Storms\n\nImage;Scenario\n9;../<b>$hail$\n10.tiff;Clear\n11;clear\n")
    results = irinspect.weather(scenes, "equipment", tmp_path / "out", scenarios=table_path, device="cpu")
    image_counts = [(str(result.condition), result.evaluations[0].images) for result in results]
    assert image_counts == [("clear", 2), ("../<b>$hail$", 1)]
    assert {row["simulated"] for row in read_table(tmp_path / "out/weather.csv")} == {"no"}
    assert {path.name for path in tmp_path.iterdir()} == {"s.csv", "out"}
    page = open_page(tmp_path / "out/report.html")
    assert has_loaded_images(page) and "<b>$hail$" in page.inner_text("table")


def test_weather_shows_each_models_scores_differences_and_boxes(scenes, tmp_path, open_page, skip_rendering):
    write_renamed_model(tmp_path / "swapped.irmodel", {"breaker": "insulator", "insulator": "breaker"})
    models = {"stored": "equipment", "copy": "equipment", "swapped": "swapped.irmodel"}
    (tmp_path / "experiment.yaml").write_text(json.dumps({"data": str(scenes), "models": models}))
    (tmp_path / "s.csv").write_text("image,scenario\n" + "".join(f"{stem},fog\n" for stem in range(1, 9)))
    (result,) = irinspect.weather(
        experiment=tmp_path / "experiment.yaml", out=tmp_path / "out", scenarios=tmp_path / "s.csv", split="train"
    )
    rows = [row for row in read_table(tmp_path / "out/differences.csv") if row["label"] == "all"]
    stored, _, swapped = result.evaluations
    assert [(row["scenario"], row["model"], row["minus"]) for row in rows[:2]] == [
        ("fog", "copy", "stored"),
        ("fog", "swapped", "stored"),
    ]
    assert [float(row["ap50"]) for row in rows[:2]] == [0, round(swapped.map50 - stored.map50, 4)]
    page = open_page(tmp_path / "out/report.html")
    assert page.locator(".verdict").all_inner_texts() == ["no clear difference", "clearly lower"]
    scores = page.locator("#scores tr:last-child td").all_inner_texts()[1:4]
    assert [text.split()[0] for text in scores] == [
        f"{getattr(swapped.rows[-1], metric):.3f}" for metric in ("precision", "recall", "ap50")
    ]
    # Below their titles, the panels of the two equal models are equal, and differ from the labels' and the third's.
    panels = np.split(np.array(Image.open(tmp_path / "out/samples.png"))[70:, 12:], 4, axis=1)
    assert [np.array_equal(panel, panels[1]) for panel in panels] == [False, True, True, False]


def test_timing_compares_in_one_precision_by_stage_and_class(scenes, tmp_path, open_page, monkeypatch):
    cold_start_devices = []
    monkeypatch.setattr(
        latency, "measure_cold_start", lambda _, device, __: cold_start_devices.append(device) or (1, 1)
    )
    options = "--model", "equipment", "--untrained", "yolov5", "--images", 6, "--device", "cpu"
    assert run_cli("timing", "--data", scenes, "--out", tmp_path, *options) == 0
    rows = read_table(tmp_path / "timing.csv")
    assert [(row["label"], row["images"]) for row in rows] == [("breaker", "3"), ("insulator", "3"), ("all", "6")] * 3
    assert [row["median_ms"] for row in read_table(tmp_path / "class_times.csv")] == [
        row["total_median_ms"] for row in rows if row["label"] != "all"
    ]
    packaged, baseline, quantised = models = read_table(tmp_path / "models.csv")
    assert [(row["model"], row["precision"], row["backend"].split()[-1]) for row in models] == [
        ("equipment", "float32", "float32"),
        ("yolov5 (untrained)", "float32", "float32"),
        ("equipment (int8)", "int8", "int8"),
    ]
    assert cold_start_devices == ["cpu-float32", "cpu-float32", "cpu"]
    assert float(packaged["map50"]) > 0.9 and float(quantised["map50"]) > 0.9 and baseline["map50"] == ""
    # YOLOv5n is published with 1.76 million parameters for few classes, and 4.1 GFLOPs on 640x640 in colour.
    assert int(baseline["parameters"]) == pytest.approx(1.76e6, rel=0.01)
    assert float(baseline["gflops"]) == pytest.approx(4.1 * 0.27, rel=0.08)
    page = open_page(tmp_path / "report.html")
    assert has_loaded_images(page) and page.locator("figure").count() == 3
    assert "int8" not in page.inner_text("h1 + .summary")


def test_each_duration_is_attributed_to_its_stage(scenes, monkeypatch):
    detector, elapsed_s = irinspect.Detector.load("equipment", "cpu"), [0]

    def add_duration(method, seconds):
        def advance_clock(*arguments):
            elapsed_s[0] += seconds
            return method(*arguments)

        return advance_clock

    for seconds, name in enumerate(("read_images", "preprocess_frames", "run_network", "postprocess_outputs"), 1):
        monkeypatch.setattr(detector, name, add_duration(getattr(detector, name), seconds))
    monkeypatch.setattr(latency.time, "perf_counter", lambda: elapsed_s[0])
    stage_ms = latency.measure_stage_times([detector], [scenes.parent / "images/val/10.tiff"])
    expected = {"reading": 1000, "preprocessing": 2000, "network": 3000, "postprocessing": 4000}
    assert dict(zip(latency.STAGES, stage_ms[0, 0], strict=True)) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME relocates the cache only on Linux")
def test_the_cold_start_bypasses_the_compile_cache(scenes, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    image_path = scenes.parent / "images/val/10.tiff"
    latency.measure_cold_start(ModelFile.open("equipment").path, "cpu", image_path)
    assert not list(tmp_path.glob("irinspect/**/*"))
    irinspect.Detector.load("equipment", "cpu")(image_path)
    assert list(tmp_path.glob("irinspect/**/*"))


def test_a_model_does_not_differ_from_its_copy(scenes, tmp_path, open_page, skip_rendering):
    shutil.copy(ModelFile.open("equipment").path, copy_path := tmp_path / "copy.irmodel")
    models = "--model", "equipment", "--model", copy_path
    assert run_cli("compare", "--data", scenes, *models, "--out", tmp_path / "out") == 0
    assert [row["model"] for row in read_table(tmp_path / "out/summary.csv")] == ["equipment", "copy"]
    differences = read_table(tmp_path / "out/differences.csv")
    cells = [(row["ap50"], row["low"], row["high"], row["beyond_noise"]) for row in differences]
    assert cells == [("0.0", "0.0", "0.0", "no")] * 3
    assert has_loaded_images(open_page(tmp_path / "out/report.html"))


WITHOUT_TRAIN_EXTRA_SCRIPT = """
import shlex, sys
sys.modules.update(dict.fromkeys("torch torchvision ultralytics timm optuna onnx nncf".split()))
from matplotlib.figure import Figure
Figure.savefig = lambda _, path, **__: path.touch()  # other tests render figures
from irinspect.cli import main
for command in sys.argv[1:]:
    try:
        main(shlex.split(command))
    except SystemExit as exit:
        print("STATUS", exit.code)
"""


def test_finished_models_are_measured_without_the_train_extra(scenes, tmp_path):
    (tmp_path / "finished.yaml").write_text(f"data: {scenes}\nmodels: {{dark: {{model: equipment, gamma: 0.5}}}}")
    (tmp_path / "untrained.yaml").write_text(f"data: {scenes}\nmodels: {{new: {{}}}}")
    (tmp_path / "scenarios.csv").write_text("image,scenario\n10,clear\n")
    supported_commands = [
        f"evaluate --data {scenes} --out scores",
        "compare --experiment finished.yaml --out comparison --no-pictures",
        f"weather --data {scenes} --scenarios scenarios.csv --out weather --no-pictures",
        f"timing --data {scenes} --images 2 --device cpu-float32 --out timing",
    ]
    refused_commands = [
        "compare --experiment untrained.yaml --out refused",
        f"timing --data {scenes} --untrained yolov5 --out refused",
        f"tune --data {scenes} --out refused",
    ]
    process = subprocess.run(
        [sys.executable, "-c", WITHOUT_TRAIN_EXTRA_SCRIPT, *supported_commands, *refused_commands],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        capture_output=True,
        text=True,
    )
    statuses = [line.split()[1] for line in process.stdout.splitlines() if line.startswith("STATUS")]
    assert statuses == list("0000222"), process.stderr
    assert process.stderr.count("uv sync --extra train") == 3 and "Traceback" not in process.stderr
    assert not (tmp_path / "refused").exists()
    (model,) = read_table(tmp_path / "timing/models.csv")
    assert (model["parameters"], model["gflops"], model["input"]) == ("", "", "384x288")
    assert "FLOPs are not counted" in process.stderr
    assert "FLOPs are not counted" in (tmp_path / "timing/report.html").read_text()


def test_the_docstring_example_of_evaluate_runs(scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(scenes.parent, tmp_path / "set"))
    (example,) = doctest.DocTestFinder().find(irinspect.evaluate, globs={"irinspect": irinspect})
    assert doctest.DocTestRunner().run(example) == (0, 2)
