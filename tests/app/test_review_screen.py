import sqlite3
from contextlib import closing

import pytest
from app_factories import (
    FAULT_FILES,
    MARKUP_NAME,
    load_faults,
    load_survey,
    press_keys,
    wait_until_saved,
    wait_until_shown,
)
from playwright.sync_api import expect

HOT, WARM, FLIR = FAULT_FILES


@pytest.fixture
def server(serve, review_run):
    return serve(review_run)


@pytest.fixture
def page(open_app, server):
    wait_until_shown(page := open_app(server), HOT)
    return page


def list_statuses(run_directory):
    faults = load_faults(run_directory)
    return [faults[file].status for file in FAULT_FILES]


def test_review_with_the_keyboard_alone(page, server, review_run):
    server.state.reviewer = "Ana"
    for key, text in (("t", "Q1\tclamp\tL2"), ("c", "<b>loose</b>")):
        page.keyboard.press(key)
        for character in text:
            page.keyboard.press("Tab" if character == "\t" else character)
        page.keyboard.press("Escape")
    press_keys(page, "a", "r")
    wait_until_shown(page, FLIR)
    press_keys(page, "g", "ArrowDown")
    grade_title = page.locator(":focus .badge").inner_text()
    press_keys(page, "Enter", "a")
    expect(page.get_by_text("All faults are reviewed.")).to_be_visible()
    wait_until_saved(page)

    faults = load_faults(review_run)
    assert list_statuses(review_run) == ["accepted", "rejected", "accepted"]
    hot = faults[HOT]
    assert (hot.asset, hot.part_name, hot.phase, hot.comment) == ("Q1", "clamp", "L2", "<b>loose</b>")
    assert hot.reviewer == "Ana"
    assert faults[FLIR].representative.reviewer_grade_title == grade_title

    previous_url = page.url
    page.keyboard.press("End")
    expect(page).not_to_have_url(previous_url)  # the router throttles URL updates
    page.reload()
    wait_until_shown(page, MARKUP_NAME)
    expect(page.get_by_role("button", name="Reject")).to_have_attribute("aria-pressed", "true")
    press_keys(page, "u", "Control+z")
    wait_until_shown(page, FLIR)
    wait_until_saved(page)
    assert list_statuses(review_run) == ["accepted", "rejected", ""]
    assert not load_faults(review_run)[FLIR].representative.reviewer_grade_title

    page.get_by_role("link", name="Decisions").click()
    page.get_by_role("row").filter(has_text="rejected").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("rejected")
    expect(page.get_by_role("row").nth(1)).to_contain_text("Ana")
    assert list_statuses(review_run) == ["accepted", "", ""]


def test_no_decision_without_intent(page, review_run):
    for key, label, expected_text in (("c", "Comment", "bad\nrear arm"), ("t", "Asset", "badrear arm")):
        page.keyboard.press(key)
        page.keyboard.type("bad\nrear arm")
        expect(page.get_by_label(label)).to_have_value(expected_text)
        page.keyboard.press("Escape")
    wait_until_saved(page)
    assert list_statuses(review_run) == ["", "", ""]

    page.get_by_role("button", name="Reject").dblclick(delay=60)
    wait_until_saved(page)
    assert list_statuses(review_run) == ["rejected", "", ""]

    for key in ("a", "Enter"):  # held down; the Reject button has the focus
        for _ in range(3):
            page.keyboard.down(key)
        page.keyboard.up(key)
        wait_until_saved(page)
        assert list_statuses(review_run) == ["rejected", "accepted", "" if key == "a" else "rejected"]


def test_merge_split_promote_and_add_with_the_keyboard(page, review_run):
    page.keyboard.press("m")
    page.keyboard.type("#3")
    press_keys(page, "ArrowDown", "Enter")
    expect(page.get_by_role("dialog").get_by_role("button", name="Merge")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_text("of 2 reviewed")).to_be_visible()
    assert [observation.file for observation in load_faults(review_run)[HOT].observations] == [HOT, FLIR]
    page.keyboard.press("o")
    wait_until_shown(page, FLIR)
    page.keyboard.press("s")
    expect(page.get_by_role("heading", name="#3")).to_be_visible()
    assert list(load_faults(review_run)) == FAULT_FILES

    page.get_by_role("link", name="Frames").press("Enter")
    expect(page.get_by_role("listbox", name="Frames")).to_be_visible()
    page.keyboard.press("End")
    wait_until_shown(page, "sunlit.tiff")
    press_keys(page, "p", "Enter")
    expect(page.get_by_role("heading", name="Suppressed candidates")).to_be_hidden()
    page.keyboard.press("ArrowUp")
    wait_until_shown(page, "ramp.tiff")
    press_keys(page, "+", "+", "n", "Shift+ArrowDown", "ArrowRight", "Enter", *["Shift+ArrowUp"] * 6, "Enter")
    expect(page.get_by_role("complementary", name="Frame").get_by_text("12.0 K")).to_be_visible()
    faults = load_faults(review_run)
    added = faults["ramp.tiff"].representative.finding
    assert (added.x, added.y, added.reference_x, added.reference_y, added.grade) == (81, 70, 81, 10, "probable")
    assert faults["sunlit.tiff"].status == "accepted"


def test_second_tab_overwrites_nothing(page, open_app, server, review_run):
    wait_until_shown(other_page := open_app(server), HOT)
    is_polling = False  # the second tab learns of a change only when its own is refused
    other_page.route("**/api/review?*", lambda route: route.continue_() if is_polling else route.fulfill(body="null"))

    def note_conflict(route):
        nonlocal is_polling
        response = route.fetch()
        is_polling = response.status == 409
        route.fulfill(response=response)

    other_page.route("**/api/review/changes?*", note_conflict)
    page.get_by_label("Comment").fill("first")
    page.get_by_role("button", name="Accept").click()
    wait_until_saved(page)
    other_page.get_by_label("Comment").fill("second")
    other_page.keyboard.press("Escape")
    expect(other_page.get_by_text("Changed elsewhere to “first”.")).to_be_visible()
    assert load_faults(review_run)[HOT].comment == "first"
    other_page.get_by_role("button", name="Save my text").click()
    wait_until_saved(other_page)
    assert load_faults(review_run)[HOT].comment == "second"

    page.keyboard.press("r")
    wait_until_saved(page)
    press_keys(other_page, "End", "a")  # another fault, so the outdated revision does not matter
    wait_until_saved(other_page)
    assert list_statuses(review_run) == ["accepted", "rejected", "accepted"]


def test_failed_write_is_shown_and_its_text_is_kept(page, review_run):
    def execute(statement):
        with closing(sqlite3.connect(review_run / "run.sqlite", autocommit=True)) as connection:
            connection.execute(statement)

    execute("CREATE TRIGGER full BEFORE INSERT ON decisions BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END")
    page.keyboard.press("a")
    expect(page.get_by_role("alert")).to_contain_text("disk is full")
    wait_until_shown(page, HOT)
    page.get_by_label("Comment").fill("keep this")
    page.keyboard.press("Escape")
    expect(page.get_by_text("This text is not saved.")).to_be_visible()
    expect(page.locator(".save-status")).to_have_text("Not saved")
    assert list_statuses(review_run) == ["", "", ""]

    execute("DROP TRIGGER full")
    page.reload()
    expect(page.get_by_label("Comment")).to_have_value("keep this")
    page.get_by_role("button", name="Save my text").click()
    wait_until_saved(page)
    assert load_faults(review_run)[HOT].comment == "keep this"


def test_typing_into_a_removed_field_decides_nothing(page, review_run):
    page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', {value: 1})")  # no pause between keys
    held_routes = []
    page.route("**/api/review/changes?*", lambda route: held_routes.append(route), times=1)
    press_keys(page, "a", "c", "x")
    while not held_routes:
        page.wait_for_timeout(10)
    held_routes[0].abort()
    wait_until_shown(page, HOT)
    page.keyboard.type("rear")
    wait_until_saved(page)
    assert list_statuses(review_run) == ["", "", ""]
    assert load_faults(review_run)[WARM].comment == "x"


def test_frames_screen_names_the_cause_for_a_damaged_file(open_app, server, review_run):
    page = open_app(server, "frames", directory=review_run, file="damaged.tiff")
    message = next(record.message for record in load_survey(review_run).records if record.status == "failed")
    expect(page.get_by_role("main")).to_contain_text(message)
