import csv
import json
import re

import numpy as np
import openpyxl
import pypdfium2
import pytest
import tifffile
from factories import encode_image, read_table
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from report_factories import (
    OPERATOR_TEXTS,
    USER_TEXT,
    build_client_run,
    build_empty_run,
    read_pdf_pages,
    read_worksheet,
)

import irinspect
from irinspect.batch.runs import reopen_run
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.inspection.export.coverage import format_cause
from irinspect.inspection.export.letterhead import read_logo, request_exports
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.reports import write_reports

MARKUP_TEXT = '=1+1 #read("x") *b* <i> $x$ 변전소 朝阳'
HEBREW_NAME = "שנאיראשיבתחנתהמשנההצפוניתהחדשה"
PRIVATE_USE_CHARACTER = "\U0010fff0"  # no installed font has it
PDF_IMAGE_OBJECT_TYPE = 3


@pytest.fixture
def export_survey(tmp_path):
    """Return a function that inspects one frame with a sheet row, exports the run and returns its directory."""

    def inspect_and_export(cells, file_name="bay.tiff", **report_options):
        (input_directory := tmp_path / "frames").mkdir()
        tifffile.imwrite(input_directory / file_name, draw_scene("breaker", 30, 0).celsius)
        with (sheet_path := tmp_path / "sheet.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([("file", *cells), (file_name, *cells.values())])
        irinspect.inspect(input_directory, tmp_path / "run", survey=sheet_path, unit="C", device="cpu")
        irinspect.report(tmp_path / "run", **report_options)
        return tmp_path / "run"

    return inspect_and_export


@pytest.fixture(scope="module")
def client_run(tmp_path_factory):
    return build_client_run(tmp_path_factory.mktemp("survey"))


def test_the_pdf_has_a_page_for_each_fault_and_says_what_else_was_covered(client_run):
    cover, summary, first, second, last = read_pdf_pages(client_run)
    assert "Client Northern Grid" in cover and "2 faults were found in 6 thermograms" in cover
    assert "Not yet reviewed by a thermographer: 1 of 2 faults" in cover
    assert all("Draft, not yet reviewed" in text for text in (summary, first, second, last))
    assert "t1_near.tiff and 1 more" in summary and "Fault 2: CB2" in second
    fault = read_table(client_run / "faults.csv")[0]
    expected_texts = ["Component Top clamp", "Phase B", f"Comment {USER_TEXT}", f"Repair {fault['repair']}"]
    expected_texts += [f"Probable cause {fault['probable_causes']}", "Review Accepted: Ann"]
    assert [text for text in expected_texts if text not in first] == []
    assert re.search(r"t1_near.tiff.*95.0 °C.*Other observations.*t1_far.tiff Maximum 70.0 °C", first)
    items = pypdfium2.PdfDocument(client_run / "report.pdf")[2].get_objects([PDF_IMAGE_OBJECT_TYPE])
    thermogram, photo, other = (item.get_bounds() for item in items)  # left, bottom, right, top
    assert thermogram[2] < photo[0] and photo[3] == pytest.approx(thermogram[3]) and other[3] < thermogram[1]
    assert re.search(r"Found normal.*CB3 cb3.tiff.*Rejected.*A floodlight.*Bay 4: locked.*empty.jpg.*Signature", last)
    assert "cannot tell an arrester from a post insulator in 1 of" in summary and "arrester or post insulator" in last
    assert "t1_back" not in last  # its asset has a fault on another side


def test_the_workbook_is_by_fault_with_worded_headers_and_the_sheets_own_columns(client_run):
    names = "No.", "Grade", "Maximum (°C)", "Observations", "Review", "Work order"
    assert [[row[name] for name in names] for row in read_worksheet(client_run, "Faults")] == [
        [1, "Major discrepancy", 95, 2, "Accepted", "WO-T1"],
        [2, "Major discrepancy", 50, 1, "Not yet reviewed", "WO-CB2"],
        [3, "Major discrepancy", 44, 1, "Rejected", "WO-Lamp"],
    ]
    assert [row["Fault no."] for row in read_worksheet(client_run, "Findings")] == [1, 1, 2, 3]
    assert {row["File"]: row["Work order"] for row in read_worksheet(client_run, "Frames")}["cb3.tiff"] == "WO-CB3"
    assert [row["Asset"] for row in read_worksheet(client_run, "Found normal")] == ["CB3", "Lamp"]
    headers = {cell.value for sheet in openpyxl.load_workbook(client_run / "report.xlsx") for cell in sheet[1]}
    assert {"Difference (K)", "Wind (m/s)", "Load (A)", "Difference before the review (K)"} <= headers
    assert [header for header in headers if "_" in header or not header[0].isupper()] == []


def test_notes_for_the_operator_stay_off_the_clients_copy(client_run):
    worksheets = openpyxl.load_workbook(client_run / "report.xlsx")
    text = str([read_pdf_pages(client_run), [list(sheet.values) for sheet in worksheets]])
    assert [note for note in OPERATOR_TEXTS if note in text] == []


def test_a_skipped_files_cause_is_given_without_the_remedy():
    message = "a.tif: has uint16 samples and no scale; pass --scale (K per count)."
    assert format_cause("a.tif", message) == "Has uint16 samples and no scale."
    assert format_cause("a.tif", "a.tif: names no unit. So --unit F is for others; use the sheet.") == "Names no unit."


def test_an_unattended_report_without_faults_is_marked_until_it_is_issued(tmp_path):
    with reopen_run(run := build_empty_run(tmp_path), INSPECT_SCHEMA) as open_run:
        request_exports(open_run.connection)
        write_reports(open_run, ())

    def find_notices():
        texts = read_pdf_pages(run)[0], str(read_worksheet(run, "Summary")), (run / "report.html").read_text("utf-8")
        return ["Not yet reviewed" in text for text in texts]

    assert find_notices() == [True] * 3
    irinspect.report(run)
    assert find_notices() == [False] * 3


def test_users_text_stays_text(export_survey):
    run_directory = export_survey({"site": MARKUP_TEXT}, company=MARKUP_TEXT)
    assert read_pdf_pages(run_directory)[0].count(MARKUP_TEXT) == 2
    (row,) = read_worksheet(run_directory, "Findings")
    assert row["Site"] == MARKUP_TEXT
    worksheets = openpyxl.load_workbook(run_directory / "report.xlsx")
    assert {
        cell.data_type for sheet in worksheets for cells in sheet for cell in cells if cell.value == MARKUP_TEXT
    } == {"s"}
    assert not (run_directory / "findings.geojson").exists()


def test_fahrenheit_converts_temperatures_and_differences(export_survey):
    run_directory = export_survey({"ambient": 20, "asset": "Heater 40 °C"}, unit="F")
    (finding,), pages = read_table(run_directory / "findings.csv"), read_pdf_pages(run_directory)
    max_f, delta_f = float(finding["max_c"]) * 1.8 + 32, float(finding["delta_k"]) * 1.8
    assert "Not yet reviewed by a thermographer: 1 of" in pages[0] and "Ambient air 68.0 °F" in pages[1]
    assert f"reads {max_f:.1f} °F, {delta_f:.1f} °F above" in pages[2] and "air 68.0 °F" in pages[2]
    assert set(re.findall(r"[\d.]+ (?:°C|K)\b", " ".join(pages))) == {"40 °C"}
    (row,) = read_worksheet(run_directory, "Findings")
    assert (row["Maximum (°F)"], row["Difference (°F)"]) == pytest.approx((max_f, delta_f))
    assert f"{max_f:.1f} °F" in row["Reason"]


def test_a_long_right_to_left_name_runs_from_right_to_left(export_survey):
    page = pypdfium2.PdfDocument(export_survey({"asset": HEBREW_NAME}) / "report.pdf")[2].get_textpage()
    characters = [(page.get_text_range(index, 1), page.get_charbox(index)) for index in range(page.count_chars())]
    letters = [(box, character) for character, box in characters if character and character in HEBREW_NAME]
    heading_top = max(box[3] for box, _ in letters)
    heading = sorted(((box[0], character) for box, character in letters if box[3] > heading_top - 8), reverse=True)
    assert "".join(character for _, character in heading) == HEBREW_NAME


def test_a_long_file_name_wraps_and_can_be_searched_for(export_survey):
    file_name = f"{'north_bay_' * 12}.tiff"
    run_directory = export_survey({"site": "North"}, file_name)
    assert file_name in read_pdf_pages(run_directory)[1].replace(" ", "")
    page = pypdfium2.PdfDocument(run_directory / "report.pdf")[2]
    text_page = page.get_textpage()
    assert max(text_page.get_charbox(index)[2] for index in range(text_page.count_chars())) < page.get_width()


def test_a_missing_glyph_is_reported_with_its_text(export_survey, caplog):
    run_directory = export_survey({"asset": f"T1 {PRIVATE_USE_CHARACTER}", "site": "朝阳 محطة"})
    assert re.search(rf"empty boxes in `T1 {PRIVATE_USE_CHARACTER}`.*: no installed font has U\+10FFF0", caplog.text)
    assert "Some letters have no font" in read_pdf_pages(run_directory)[0]


@pytest.mark.skipif("sys.platform != 'linux'", reason="fonts are installed through the home directory")
def test_an_installed_font_draws_a_script_that_the_packaged_fonts_lack(export_survey, caplog, tmp_path, monkeypatch):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0)), pen.lineTo((300, 700)), pen.lineTo((600, 0)), pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "triangle"])
    builder.setupCharacterMap({ord(PRIVATE_USE_CHARACTER): "triangle"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "triangle": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (600, 0), "triangle": (600, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    builder.setupOS2(), builder.setupPost()
    (tmp_path / "home/.fonts").mkdir(parents=True)
    builder.save(tmp_path / "home/.fonts/triangles.ttf")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run_directory = export_survey({"asset": f"T1 {PRIVATE_USE_CHARACTER}"})
    assert "empty boxes" not in caplog.text
    assert b"+Triangles" in (run_directory / "report.pdf").read_bytes()


def test_photos_and_positions_are_exported(data, tmp_path):
    irinspect.inspect([data / "cameras/flir" / name for name in ("zenmuse_xtr.jpg", "t640_fuses.jpg")], tmp_path)
    irinspect.report(tmp_path)
    features = json.loads((tmp_path / "findings.geojson").read_text(encoding="utf-8"))["features"]
    point = next(feature for feature in features if feature["properties"]["file"] == "zenmuse_xtr.jpg")
    assert point["geometry"]["coordinates"][1] == pytest.approx(-20.2328, abs=1e-4)
    assert (point["properties"]["kind"], point["properties"]["grade"]) == ("hot_spot", "major")
    pages = pypdfium2.PdfDocument(tmp_path / "report.pdf")
    assert max(sum(item.type == PDF_IMAGE_OBJECT_TYPE for item in page.get_objects()) for page in pages) == 2


def test_a_logo_is_drawn_on_the_first_page(export_survey, tmp_path):
    (logo_path := tmp_path / "logo.jpg").write_bytes(encode_image(np.zeros((20, 60, 3), np.uint8)))
    first_page = pypdfium2.PdfDocument(export_survey({"site": "North"}, logo=logo_path) / "report.pdf")[0]
    assert [item.type for item in first_page.get_objects()].count(PDF_IMAGE_OBJECT_TYPE) == 1


def test_a_logo_that_is_no_image_is_refused(tmp_path):
    (path := tmp_path / "logo.png").write_text("file,site")
    with pytest.raises(irinspect.InputError, match=r"logo\.png: is not a readable image"):
        read_logo(path)
