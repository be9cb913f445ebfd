"""The report page in a real browser, copied away from its run."""

import io
import shutil

import numpy as np
import pypdfium2
import pytest
import tifffile
from factories import read_table
from PIL import Image
from report_factories import MARKUP_NAME, OPERATOR_TEXTS, USER_TEXT, build_client_run, read_pdf_pages
from run_factories import write_spots

import irinspect
from irinspect.inspection import page_images

MIN_COLOUR_DIFFERENCE = 60


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return build_client_run(tmp_path_factory.mktemp("survey"))


@pytest.fixture
def page(run, tmp_path, open_page):
    return open_page(shutil.copyfile(run / "report.html", tmp_path / "sent.html"))


def read_fault_titles(page):
    return [title.partition(",")[0] for title in page.locator(".card h3").all_inner_texts()]


def read_view_rows(page, view_name):
    page.click(f"[data-view={view_name}]")
    return [text.split("\t") for text in page.locator(f"#{view_name} tbody tr").all_inner_texts()]


def point_at_pixel(page, picture, x, y, shape=(120, 160)):
    box = picture.bounding_box()
    position = box["x"] + (x + 0.5) * box["width"] / shape[1], box["y"] + (y + 0.5) * box["height"] / shape[0]
    page.mouse.move(*position)
    return position


def wait_for_reading(page, text):
    page.locator(f"#viewer-reading:text-is('{text}')").wait_for(timeout=5000)


def test_a_fault_has_its_worst_view_its_photo_and_its_other_observations(run, page):
    assert read_fault_titles(page) == ["Fault 1: T1", "Fault 2: CB2"]
    assert page.locator(".tile b").all_inner_texts() == ["2", "0", "0", "0"]
    card, fault = page.locator(".card").first, read_table(run / "faults.csv")[0]
    expected_readings = [f"{fault['max_c']} °C", f"{fault['reference_c']} °C", f"{fault['delta_k']} K"]
    assert card.locator(".readings b").all_inner_texts()[:3] == expected_readings
    assert card.locator(".file").all_inner_texts() == ["t1_near.tiff", "t1_far.tiff"]
    thermogram, photo = card.locator(".picture").first.bounding_box(), card.locator(".photo").bounding_box()
    assert photo["x"] > thermogram["x"] + thermogram["width"] and photo["y"] == thermogram["y"]
    properties = dict(zip(card.locator("dt").all_inner_texts(), card.locator("dd").all_inner_texts(), strict=True))
    assert (properties["Component"], properties["Phase"], properties["Comment"]) == ("Top clamp", "B", USER_TEXT)
    assert (properties["Probable cause"], properties["Repair"]) == (fault["probable_causes"], fault["repair"])
    assert MARKUP_NAME in page.locator(".card").last.inner_text()


def test_the_page_is_the_clients_read_only_copy(run, page):
    assert page.inner_text("h1") == "Thermal inspection" and page.inner_text(".site") == "North"
    assert page.inner_text("#review-notice") == "Not yet reviewed by a thermographer: 1 of 2 faults."
    content = (run / "report.html").read_text(encoding="utf-8")
    assert [text for text in OPERATOR_TEXTS if text in content] == []
    text_before = page.inner_text("body")
    page.keyboard.type("arxs")
    assert page.inner_text("body") == text_before and page.evaluate("localStorage.length") == 0
    assert not (run / "thermograms").exists()


def test_what_was_normal_rejected_and_not_inspected(page):
    assert [row[:2] for row in read_view_rows(page, "normal")] == [["CB3", "cb3.tiff"], ["Lamp", "lamp.tiff"]]
    assert [row[1] for row in read_view_rows(page, "rejected")] == ["lamp.tiff"]
    assert [row[:2] for row in read_view_rows(page, "uninspected")] == [
        ["Bay 4: locked", "Stated by the thermographer"],
        ["empty.jpg", "Could not be read"],
    ]


def test_equipment_that_the_model_cannot_tell_apart_has_both_names(page):
    assert ["cb3.tiff", "arrester or post insulator"] in [row[:2] for row in read_view_rows(page, "equipment")]


def test_filters(page):
    page.fill("#search", "T1_FAR")
    assert read_fault_titles(page) == ["Fault 1: T1"]
    page.click(".tile[data-grade=probable]")
    assert read_fault_titles(page) == [] and "Filtered: 0 of 2" in page.inner_text("#faults")


def test_zoom_keeps_the_pointers_value_and_colour_right(run, page):
    celsius = tifffile.imread(run.parent / "flash7/t1_near.tiff")
    page.locator(".zoomable").first.click()
    picture = page.locator("#viewport .picture")
    picture.locator("canvas").wait_for()
    fitting_width = picture.bounding_box()["width"]
    point_at_pixel(page, picture, 103, 41)
    for _ in range(4):
        page.mouse.wheel(0, -100)
    page.wait_for_function(f"() => document.querySelector('#viewport .picture').offsetWidth > {5 * fitting_width}")
    wait_for_reading(page, f"{celsius[41, 103]:.1f} °C at 103, 41")
    marker = picture.locator(".peak i").bounding_box()
    assert point_at_pixel(page, picture, 100, 40) == pytest.approx((marker["x"] + 13, marker["y"] + 13), abs=1)
    page.select_option("#palette", "Black hot")
    page.get_by_label("Bottom of the scale").fill("-100")
    page.get_by_label("Top of the scale").fill("155")
    page.uncheck("#markers")
    page.click("#zoom-spot")
    screenshot = Image.open(io.BytesIO(page.screenshot())).convert("L")
    for x, y in ((100, 40), (102, 40), (103, 40), (97, 44)):
        position = point_at_pixel(page, picture, x, y)
        wait_for_reading(page, f"{celsius[y, x]:.1f} °C at {x}, {y}")
        assert screenshot.getpixel(position) == pytest.approx(155 - celsius[y, x], abs=1)


def test_every_thermogram_prints_in_colour_without_being_scrolled_to(tmp_path, open_page):
    for index in range(14):  # more than one screenful of cards
        write_spots(tmp_path / f"card/{index}.tiff", {(20 + 9 * index, 60): 60 + index})
    page = open_page(irinspect.inspect(tmp_path / "card", tmp_path / "run").report)
    assert page.locator(".card").count() == 12
    document = pypdfium2.PdfDocument(page.pdf())
    images = [
        item.get_bitmap().to_numpy().reshape(120 * 160, -1)[:, :3].astype(int)
        for pdf_page in document
        for item in pdf_page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
        if item.get_px_size() == (160, 120)
    ]
    assert len(images) == 14
    assert all(image.max() > 240 and np.ptp(image, axis=1).max() > MIN_COLOUR_DIFFERENCE for image in images)
    assert "Not inspected" in document[len(document) - 1].get_textpage().get_text_range()


def test_past_the_size_limits_a_value_is_exact_or_absent(tmp_path, open_page, monkeypatch):
    monkeypatch.setattr(page_images, "MAX_GRID_BYTES", 0)
    monkeypatch.setattr(page_images, "MAX_THERMOGRAM_BYTES", 0)
    celsius = tifffile.imread(write_spots(tmp_path / "card/worst.tiff", {(8, 100): 379}))
    write_spots(tmp_path / "card/mild.tiff", {(80, 60): 50})
    page = open_page(irinspect.report(irinspect.inspect(tmp_path / "card", tmp_path / "run").out, unit="F"))
    assert "left out" in page.locator(".card").last.inner_text()
    assert page.locator(".scale span").first.inner_text().startswith("≥")
    assert page.inner_text(".card .overflow") == "▲ 714.2 °F" and "▲ 714.2 °F" in read_pdf_pages(tmp_path / "run")[2]
    page.locator(".zoomable").click()
    point_at_pixel(page, page.locator("#viewport .picture"), 10, 101)
    wait_for_reading(page, f"{round(float(celsius[101, 10]), 1) * 1.8 + 32:.1f} °F at 10, 101")
    point_at_pixel(page, page.locator("#viewport .picture"), 150, 5)
    wait_for_reading(page, "Reading not included at 150, 5")


def test_the_images_are_encoded_again_only_when_a_frame_changes(tmp_path, monkeypatch):
    path = write_spots(tmp_path / "card/a.tiff", {(80, 60): 50})
    first_content = irinspect.inspect(path, tmp_path / "run").report.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(page_images, "render_tenths", None)
        assert irinspect.inspect(path, tmp_path / "run").report.read_bytes() == first_content
    write_spots(path, {(80, 60): 50, (20, 20): 21})
    pages = [irinspect.inspect(path, tmp_path / name, overwrite=True).report.read_bytes() for name in ("run", "fresh")]
    first_thermogram, updated, fresh = (
        page.split(b'"thermogram":')[1].split(b",")[0] for page in (first_content, *pages)
    )
    assert first_thermogram != updated == fresh
