"""The pages' statements, on predictions files whose errors are known."""

import json
from types import SimpleNamespace

import numpy as np
import pypdfium2
import pytest
from factories import read_table, run_cli
from PIL import Image

import irinspect
from irinspect.datasets.dataset import load_dataset
from irinspect.datasets.weather import WeatherCondition
from irinspect.experiments.pages.summaries import summarise_comparison, summarise_timing, summarise_weather


@pytest.fixture(scope="module")
def prediction_paths(scenes, tmp_path_factory):
    """Predictions for the 24 training boxes: all of them, a copy of that, and one per image with a false box."""
    directory, dataset = tmp_path_factory.mktemp("predictions"), load_dataset(scenes, ("train",))
    rows = [
        (sample.path.name, dataset.names[class_id], 0.9, *box)
        for sample in dataset.samples["train"]
        for class_id, box in zip(sample.classes, sample.boxes.tolist(), strict=True)
    ]
    for name, selected_rows in {
        "perfect": rows,
        "copy": rows,
        "poor": [*rows[::3], (rows[0][0], "insulator", 0.6, 0, 0, 30, 30)],
    }.items():
        lines = ["file,label,score,x1,y1,x2,y2", *(",".join(map(str, row)) for row in selected_rows)]
        (directory / f"{name}.csv").write_text("\n".join(lines))
    return [directory / f"{name}.csv" for name in ("perfect", "copy", "poor")]


@pytest.fixture(scope="module")
def evaluations(scenes, prediction_paths):
    return irinspect.evaluate(scenes, prediction_paths, split="train")


def test_the_output_of_detect_scores_as_its_model(scenes, tmp_path, skip_rendering):
    options = "--model", "equipment", "--conf", 0.001, "--labels", "coco", "--device", "cpu"
    assert run_cli("detect", scenes.parent / "images/val", "--out", tmp_path / "run", *options) == 0
    models = ["equipment", tmp_path / "run/detections.csv", tmp_path / "run/labels.json"]
    model, *stored = irinspect.compare(scenes, models, tmp_path / "out", pictures=False, device="cpu")
    for result in stored:
        assert result.evaluation.values[:, :2] == pytest.approx(model.evaluation.values[:, :2], abs=0.01)
    rows = read_table(tmp_path / "out/summary.csv")
    assert [(row["model"], bool(row["fps"])) for row in rows] == [
        ("equipment", True),
        ("detections", False),
        ("labels", False),
    ]
    assert rows[0]["network"].startswith("yolov5, width 0.25, ")


def test_evaluate_shows_the_worst_errors(scenes, prediction_paths, tmp_path, open_page):
    assert (
        run_cli("evaluate", "--data", scenes, "--split", "train", "--model", prediction_paths[2], "--out", tmp_path)
        == 0
    )
    *missed_rows, false_row = read_table(tmp_path / "errors.csv")
    assert [row["error"] for row in missed_rows] == ["missed"] * 16
    assert list(false_row.values()) == ["poor", "false", "1.jpg", "insulator", "0.6", "0.0", "0.0", "30.0", "30.0"]
    # The box is in the corner of a crop of 128 pixels, which is shown at three times its size.
    rows, columns = (np.array(Image.open(tmp_path / "false_boxes.png")) == (255, 107, 107)).all(axis=2).nonzero()
    assert (np.ptp(rows), np.ptp(columns)) == (90, 90)
    page = open_page(tmp_path / "report.html")
    assert page.inner_text("h1 + .summary").startswith("poor has mAP50 0.337 (")
    assert page.locator("h3").all_inner_texts() == ["Missed boxes: 16", "False boxes: 1"]
    assert "no score below 0.60" in page.inner_text(".caveat") and "choice of images only" in page.inner_text("body")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4


@pytest.mark.parametrize(("model_index", "options"), [(0, {}), (2, {"pictures": False})])
def test_outdated_error_images_are_deleted(scenes, prediction_paths, tmp_path, skip_rendering, model_index, options):
    irinspect.evaluate(scenes, prediction_paths[2], tmp_path, split="train")
    assert len(list(tmp_path.glob("*_boxes.png"))) == 2
    irinspect.evaluate(scenes, prediction_paths[model_index], tmp_path, split="train", **options)
    assert not list(tmp_path.glob("*_boxes.png"))


def test_compare_answers_in_a_sentence_and_its_figure_is_fit_for_print(scenes, prediction_paths, tmp_path, open_page):
    models = dict(zip(("<b>$a$", "_copy", "poor"), map(str, prediction_paths), strict=True))
    (tmp_path / "experiment.yaml").write_text(json.dumps({"data": str(scenes), "models": models}))
    irinspect.compare(experiment=tmp_path / "experiment.yaml", out=(output_path := tmp_path / "out"), split="train")
    page = open_page(output_path / "report.html")
    assert page.inner_text("h1 + .summary") == (
        "<b>$a$ has mAP50 1.000 (1.00 to 1.00), which is clearly higher than poor (by 0.663); "
        "there is no clear difference from _copy."
    )
    links = [link.get_attribute("href") for link in page.locator("figcaption a").all()]
    assert links == [f"pr_curves.{suffix}" for suffix in ("png", "svg", "pdf", "csv")]
    assert Image.open(output_path / "pr_curves.png").info["dpi"] == pytest.approx((300, 300), abs=0.01)
    pdf_text = pypdfium2.PdfDocument(output_path / "pr_curves.pdf")[0].get_textpage().get_text_range()
    assert all(label in pdf_text for label in ("<b>$a$: AP 1.000", "_copy: AP 1.000", "poor: AP 0.337"))
    assert b"/Type3" not in (output_path / "pr_curves.pdf").read_bytes()
    assert "stroke-dasharray" in (output_path / "pr_curves.svg").read_text()
    curve_rows = read_table(output_path / "pr_curves.csv")
    precisions = [float(row["precision"]) for row in curve_rows if (row["model"], row["label"]) == ("poor", "all")]
    assert np.mean(precisions) == pytest.approx(0.337, abs=0.001)


@pytest.mark.parametrize("command", ["weather", "timing"])
def test_commands_that_run_the_model_refuse_predictions(scenes, prediction_paths, tmp_path, capsys, command):
    options = "--split", "train", "--model", prediction_paths[0], "--out", tmp_path / "out"
    assert run_cli(command, "--data", scenes, *options) == 2
    assert f"holds predictions, and `{command}` must run the model" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_equal_models_have_no_winner(evaluations):
    expected = "There is no clear difference in mAP50 between perfect (1.000) and copy (1.000)."
    assert summarise_comparison(evaluations[:2]) == expected


def test_the_weather_summary_names_the_leader_and_the_scenarios(evaluations):
    perfect, copy, poor = evaluations

    def summarise_rows(*rows):
        conditions = [
            WeatherCondition("clear"),
            WeatherCondition("hail", "low"),
            WeatherCondition("heavy_rain", "high"),
        ]
        return summarise_weather(
            [
                SimpleNamespace(condition=condition, evaluations=row)
                for condition, row in zip(conditions, rows, strict=True)
            ]
        )

    assert summarise_rows([perfect, copy, poor], [poor, poor, copy], [perfect, copy, poor]) == [
        "There is no clear difference in mAP50 between perfect and copy in any condition.",
        "perfect has a clearly higher mAP50 than poor in 2 of 3 conditions (clear, heavy rain), by 0.663; "
        "poor has a clearly higher mAP50 than perfect in 1 of 3 conditions (hail), by 0.663.",
    ]
    assert summarise_rows([poor, perfect], [poor, poor], [poor, perfect]) == [
        "perfect has a clearly higher mAP50 than poor in 2 of 3 conditions (clear, heavy rain), by 0.663; "
        "there is no clear difference in the other 1."
    ]
    (sentence,) = summarise_rows([perfect], [poor], [perfect])
    assert sentence.endswith("a clear loss in 1 of 2 other conditions, down to 0.337 in “hail, 5 mm stones”.")
    assert summarise_rows([poor], [poor], [perfect])[0].endswith("no clear loss in any other condition.")


def test_the_timing_summary_compares_one_precision_and_allows_for_noise():
    times_ms = np.random.default_rng(0).normal(10, 1, (101, 1))
    results = [
        SimpleNamespace(model=name, precision=precision, stage_ms=values, median_ms=median_ms)
        for name, precision, values, median_ms in (
            ("slow", "float32", 2 * times_ms, 20),
            ("fast", "float32", times_ms, 10),
            ("similar", "float32", times_ms[::-1] + 0.1, 10.1),
            ("slow (int8)", "int8", times_ms / 2, 5),
        )
    ]
    assert summarise_timing(results) == (
        "In float32, fast takes 10.0 ms per image, similar 10.1 ms (no clear difference) "
        "and slow 20.0 ms (2.00 times as long)."
    )
