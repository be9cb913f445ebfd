"""A small inspection for the tests of the app's review, and ways to read it back and to point at its pixels."""

import numpy as np
import tifffile
from factories import encode_image, make_flir_jpeg, make_spot_grid
from playwright.sync_api import expect
from run_factories import write_spots, write_sunlit_scene

import irinspect

MARKUP_NAME = "<img src=x onerror=alert(1)> & 'é'.tiff"
FAULT_FILES = ["hot.tiff", MARKUP_NAME, "DJI_0001_T.JPG"]
"""The frames of the faults, worst first."""


def write_review_run(directory):
    """Inspect three frames with one fault each, one with a suppressed candidate, a ramp and a damaged file."""
    card = directory / "card"
    write_spots(card / FAULT_FILES[0], {(40, 30): 90})
    write_spots(card / FAULT_FILES[1], {(100, 60): 60})
    (card / FAULT_FILES[2]).write_bytes(make_flir_jpeg(make_spot_grid(rise_k=25).astype(float)))
    (card / "DJI_0001_W.JPG").write_bytes(encode_image(np.full((60, 80, 3), (40, 160, 90), np.uint8)))
    write_sunlit_scene(card / "sunlit.tiff")
    ys, xs = np.mgrid[:120, :160]
    tifffile.imwrite(card / "ramp.tiff", compute_ramp_c(xs, ys).astype(np.float32))
    (card / "damaged.tiff").write_bytes(b"II*\0")
    return irinspect.inspect(card, directory / "run", model="equipment", conf=0.99, unit="C", device="cpu").out


def compute_ramp_c(x, y):
    return 10 + x / 10 + y / 5


def load_survey(run_directory):
    """Return the survey as another process would read it."""
    with irinspect.open_review(run_directory) as review:
        return review.get_state().survey


def load_faults(run_directory):
    return {fault.representative.file: fault for fault in load_survey(run_directory).faults}


def wait_until_shown(page, file):
    expect(page.get_by_role("img", name=file, exact=True)).to_have_attribute("aria-busy", "false")


def wait_until_saved(page):
    expect(page.locator(".save-status")).to_have_text("Saved")


def locate_pixel(page, x, y, width=160, height=120):
    """Return the page position of a pixel's centre in an image that is fitted into the viewer."""
    box = page.locator(".stage-thermogram canvas").bounding_box()
    scale = min(box["width"] / width, box["height"] / height)
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - width / 2) * scale,
        box["y"] + box["height"] / 2 + (y + 0.5 - height / 2) * scale,
    )


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
