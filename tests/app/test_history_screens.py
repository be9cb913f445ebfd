"""The demo, and a site's history."""

from factories import read_table
from playwright.sync_api import expect

from irinspect.history.store import load_history


def test_demo_then_history_trend_repair_and_export(tmp_path, monkeypatch, serve, open_app, connect):
    monkeypatch.setenv("XDG_DOCUMENTS_DIR", str(tmp_path))
    page = open_app(server := serve())
    page.get_by_role("button", name="Try the demo").click()
    page.get_by_role("link", name="Report", exact=True).click(timeout=300_000)
    page.get_by_role("button", name="Add to history").click()
    expect(page.get_by_label("History directory")).to_have_value(str(tmp_path / "irinspect/demo/history"))
    page.get_by_label("History directory").fill(str(tmp_path / "irinspect/demo/frames/history"))
    page.get_by_role("button", name="Add the survey").click()
    expect(page.get_by_role("alert")).to_contain_text("only read")
    page.get_by_label("History directory").fill(str(new_directory := tmp_path / "new"))
    page.get_by_label("Date of the survey").fill("2026-06-09")
    page.get_by_role("button", name="Add the survey").click()
    expect(page.get_by_text("No other survey shows this location.")).to_be_visible()
    assert [str(survey.date) for survey in load_history(new_directory).surveys] == ["2026-06-09"]

    directory = tmp_path / "irinspect/demo/history"
    fault = next(fault for fault in load_history(directory).faults if fault.status == "worsened")
    page = open_app(server, "trends", directory=directory, fault=fault.fault_id)
    expect(page.get_by_role("img", name="Trend of the difference")).to_be_visible()
    expect(page.locator(".trend td b")).to_have_text([f"{point.delta_k:.1f} K" for point in fault.trend])
    expect(page.get_by_alt_text("The earlier thermogram")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("link", name="Work orders").click()
    open_rows = page.get_by_role("table", name="Open").locator("tbody tr")
    expect(open_rows.first).to_contain_text("overdue")
    open_count = open_rows.count()
    open_rows.filter(has_text=fault.fault_id).get_by_role("button", name="Mark repaired").dblclick()
    expect(page.get_by_role("table", name="Marked as repaired")).to_contain_text(server.state.reviewer)
    assert [other.fault_id for other in load_history(directory).faults if other.repair] == [fault.fault_id]

    def export_fault_ids():
        with page.expect_download(lambda download: download.suggested_filename.endswith(".csv")) as download:
            page.get_by_role("button", name="Export CSV and workbook").click()
        return [row["fault_id"] for row in read_table(download.value.path())]

    assert len(fault_ids := export_fault_ids()) == open_count - 1 and fault.fault_id not in fault_ids
    page.get_by_role("button", name="Undo repair mark").click()
    page.get_by_label("Only new since the last export").check()
    assert export_fault_ids() == [fault.fault_id]
    page.get_by_role("link", name="Surveys").click()
    expect(page.get_by_role("table", name="Surveys").locator("tbody tr")).to_have_count(2)
    for name in ("history.sqlite", "images/../history.sqlite"):
        assert connect(server, directory=directory, name=name).get("/api/history/file").status_code == 404
