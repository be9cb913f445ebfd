import numpy as np
import openpyxl
import pypdfium2
from app_factories import wait_until_saved
from factories import encode_image
from playwright.sync_api import expect
from run_factories import copy_writable


def test_one_click_gives_the_pdf_and_the_workbook(open_app, serve, connect, review_run, original_review_run, tmp_path):
    page, downloads = open_app(serve(review_run), "report", directory=review_run), []
    page.on("download", lambda download: downloads.append(download))
    logo_input = page.get_by_label("Add a logo")
    logo_input.set_input_files({"name": "logo.png", "mimeType": "image/png", "buffer": b"no image"})
    expect(page.get_by_role("alert")).to_contain_text("not a readable image")
    page.get_by_role("button", name="Dismiss").click()
    logo = encode_image(np.zeros((8, 24, 3), np.uint8), "PNG")
    logo_input.set_input_files({"name": "logo.png", "mimeType": "image/png", "buffer": logo})
    expect(page.get_by_alt_text("Your logo")).to_have_js_property("naturalWidth", 24)
    values = {"Thermographer": "Ana", "Certificate": "Level II 4711", "Not inspected": "Bay 4", "Client": "#Grid <Co>"}
    for label, text in values.items():
        page.get_by_label(label).fill(text)
    with page.expect_download(lambda download: download.suggested_filename.endswith(".xlsx")):
        page.get_by_role("button", name="Get PDF and workbook").click()  # while the last field is not yet saved
    wait_until_saved(page)

    page.get_by_role("link", name="PDF").wait_for()
    paths = {download.suggested_filename: download.path() for download in downloads}
    pdf_text = " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(paths["run-report.pdf"]))
    assert [text for text in values.values() if text not in pdf_text] == []
    with paths["run-report.xlsx"].open("rb") as workbook_file:
        assert openpyxl.load_workbook(workbook_file).sheetnames

    next_run = copy_writable(original_review_run, tmp_path / "next")
    form = connect(serve(next_run), directory=next_run).get("/api/report").json()["form"]
    assert (form["thermographer"], form["certificate"], form["client"]) == ("Ana", "Level II 4711", "")


def test_only_exported_files_can_be_downloaded(serve, connect, review_run, tmp_path):
    (tmp_path / "other.pdf").write_text("not of this run")
    (review_run / "report.pdf").symlink_to(tmp_path / "other.pdf")
    server = serve(review_run)
    names = ["report.html", "report.pdf", "report.xlsx", "run.sqlite", "../other.pdf"]
    statuses = [connect(server, directory=review_run, name=name).get("/api/report/file").status_code for name in names]
    assert statuses == [200, 403, 404, 404, 404]
