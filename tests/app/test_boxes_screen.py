"""Correcting equipment boxes, and exporting them as labels."""

import numpy as np
import pytest
from app_factories import compute_ramp_c, wait_until_saved
from playwright.sync_api import expect
from viewer_actions import drag_in_viewer

from irinspect.datasets.dataset import load_dataset
from irinspect.frames.read import read_as_stored

SIZE = 160, 120


def load_samples(run):
    dataset = load_dataset(run / "training/data.yaml")
    return dataset.names, {sample.path.name: sample for samples in dataset.samples.values() for sample in samples}


def test_boxes_are_drawn_edited_undone_and_exported_for_train(review_run, serve, open_app):
    page = open_app(serve(run := review_run), "boxes", directory=run, file="ramp.tiff")
    export_button = page.get_by_role("button", name="Export labels")
    expect(page.get_by_role("img", name="Image of ramp.tiff")).to_have_attribute("aria-busy", "false")
    expect(export_button).to_be_disabled()
    for start, end in (((100, 90), (140, 110)), ((60, 50), (20, 10))):
        page.get_by_role("button", name="breaker").click()
        drag_in_viewer(page, SIZE, start, end)
    drag_in_viewer(page, SIZE, (60, 50), (80, 70))  # a corner
    drag_in_viewer(page, SIZE, (50, 40), (5, 45))  # the centre, past the edge of the frame
    page.get_by_label("Class of box 2").select_option("insulator")
    for _ in range(2):
        page.get_by_role("button", name="Delete box 1").click()
    expect(page.get_by_text("This frame has no boxes.")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Class of box 1")).to_have_value("insulator")
    page.get_by_role("option", name="hot.tiff").click()
    expect(page.get_by_role("img", name="Image of hot.tiff")).to_have_attribute("aria-busy", "false")
    page.get_by_role("button", name="All boxes are correct").dblclick()
    wait_until_saved(page)
    export_button.click()
    expect(page.get_by_role("dialog")).to_contain_text("Frames: 2. Boxes: 1.")

    names, samples = load_samples(run)
    assert samples.keys() == {"ramp.tiff", "hot.tiff"} and len(samples["hot.tiff"].boxes) == 0
    sample = samples["ramp.tiff"]
    assert sample.boxes.tolist() == [pytest.approx([0, 15, 60, 75], abs=0.6)]
    assert names[sample.classes[0]] == "insulator"
    np.testing.assert_allclose(
        read_as_stored(sample.path).celsius, compute_ramp_c(*np.mgrid[:120, :160][::-1]), atol=0.06
    )

    page.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Restore the model's boxes").click()
    export_button.click()
    expect(page.get_by_role("dialog")).to_contain_text("Frames: 1. Boxes: 0.")
    assert load_samples(run)[1].keys() == {"hot.tiff"}
    (run / "training/data.yaml").write_text("my config")
    page.get_by_role("button", name="Close").click()
    export_button.click()
    expect(page.get_by_role("dialog")).to_contain_text("data.yaml: was changed")
