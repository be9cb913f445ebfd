import re

import numpy as np
import pytest
from app_factories import (
    FAULT_FILES,
    compute_ramp_c,
    load_faults,
    locate_pixel,
    press_keys,
    wait_until_saved,
    wait_until_shown,
)
from playwright.sync_api import expect

from irinspect.detection.palettes import build_palette

HOT, _, FLIR = FAULT_FILES
_READ_COLOUR_SCRIPT = """(canvas, [x, y]) => {
    const bounds = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(x - bounds.left, y - bounds.top, 1, 1).data].slice(0, 3);
}"""


def drag_pointer(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def read_row(page, name):
    cells = page.get_by_role("row", name=name).get_by_role("cell").all_inner_texts()
    return [float(text.split()[0]) for text in cells if text]


def test_pointer_value_is_right_at_any_zoom(open_app, serve, review_run):
    wait_until_shown(page := open_app(serve(review_run)), HOT)
    readout, canvas = page.get_by_label("Temperature under the pointer"), page.locator(".stage-thermogram canvas")
    x, y = locate_pixel(page, 40, 30)
    page.mouse.move(x, y)
    expect(readout).to_have_text("90.0 °C x 40, y 30")
    for _ in range(3):
        page.mouse.wheel(0, -1000)
    expect(page.locator(".viewer-zoom")).to_contain_text("8000%")
    expect(readout).to_have_text("90.0 °C x 40, y 30")
    drag_pointer(page, (x, y), (x + 160, y + 80))
    page.mouse.move(x, y)
    expect(readout).to_have_text(f"{20 + 70 * np.exp(-5 / 18):.1f} °C x 38, y 29")

    # The pixel under the pointer has the colour of the value that is shown.
    page.get_by_label("Palette").select_option("White hot")
    page.get_by_label("Level").fill("70")
    page.get_by_label("Span").fill("20")
    expect(page.get_by_role("img", name="Colour scale, 60.0 to 80.0 °C")).to_be_visible()
    assert canvas.evaluate(_READ_COLOUR_SCRIPT, [x, y]) == [round((73.0 - 60) / 20 * 255)] * 3
    page.get_by_label("Palette").select_option("Iron")
    page.get_by_role("button", name="Full range").click()
    assert canvas.evaluate(_READ_COLOUR_SCRIPT, [x, y]) == build_palette("iron")[round(53 / 70 * 255)].tolist()


def test_spot_box_and_line(open_app, serve, review_run):
    page = open_app(serve(review_run), "frames", directory=review_run, file="ramp.tiff")
    wait_until_shown(page, "ramp.tiff")
    page.get_by_role("button", name="Spot").click()
    page.mouse.click(*locate_pixel(page, 159, 0))
    assert read_row(page, "Sp1") == [pytest.approx(compute_ramp_c(159, 0))]
    page.get_by_role("button", name="Box").click()
    drag_pointer(page, locate_pixel(page, 60, 50), locate_pixel(page, 20, 10))
    assert read_row(page, "Bx1") == [compute_ramp_c(60, 50), compute_ramp_c(20, 10), compute_ramp_c(40, 30)]
    drag_pointer(page, locate_pixel(page, 60, 50), locate_pixel(page, 100, 90))
    expected_box = [compute_ramp_c(100, 90), compute_ramp_c(20, 10), compute_ramp_c(60, 50)]
    assert read_row(page, "Bx1") == expected_box
    press_keys(page, "3", "Enter", "Shift+ArrowLeft", "Shift+ArrowLeft", "Enter")
    assert read_row(page, "Li1") == [compute_ramp_c(80, 60), compute_ramp_c(60, 60), compute_ramp_c(70, 60)]
    page.locator(".u-over").hover()
    expect(page.get_by_role("img", name="Temperature profile of Li1")).to_contain_text("29.0 °C")

    page.reload()
    page.get_by_role("button", name="Delete Sp1").click()
    expect(page.get_by_role("table", name="Measurements").get_by_role("rowheader")).to_have_text(["Bx1", "Li1"])
    assert read_row(page, "Bx1") == expected_box


def test_reference_and_settings_are_graded_by_the_server(open_app, serve, review_run):
    wait_until_shown(page := open_app(serve(review_run)), HOT)
    grade_section = page.get_by_role("region", name="Grade")
    press_keys(page, "f", "ArrowRight", "Enter")
    expect(grade_section).to_contain_text(re.compile(r"Probable deficiency.*Difference3\.8.K"))
    box = page.locator(".reference-marker .handle").bounding_box()
    drag_pointer(page, (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), locate_pixel(page, 120, 90))
    expect(grade_section).to_contain_text(re.compile(r"Major discrepancy.*Difference70\.0.K"))
    finding = load_faults(review_run)[HOT].representative.finding
    assert (finding.reference_x, finding.reference_y) == (120, 90)
    page.keyboard.press("e")
    expect(page.get_by_label("Emissivity", exact=True)).not_to_be_editable()
    expect(page.get_by_role("dialog")).to_contain_text("raw")

    press_keys(page, "Escape", "End")
    wait_until_shown(page, FLIR)
    wait_until_shown(page, "Visible photo")
    original_c = load_faults(review_run)[FLIR].representative.finding.max_c
    page.keyboard.press("e")
    page.get_by_label("Emissivity", exact=True).fill("0.8")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    wait_until_saved(page)
    finding = load_faults(review_run)[FLIR].representative.finding
    assert finding.max_c > original_c + 4
    expect(grade_section).to_contain_text(f"Maximum{finding.max_c} °C")
    page.mouse.move(*locate_pixel(page, finding.x, finding.y, 80, 60))
    expect(page.get_by_label("Temperature under the pointer")).to_contain_text(f"{finding.max_c} °C")
