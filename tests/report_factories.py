"""Runs for the tests of the page, the PDF and the workbook, and readers of those files."""

import csv
import sqlite3
from contextlib import closing

import numpy as np
import openpyxl
import pypdfium2
from factories import encode_image
from run_factories import write_spots

import irinspect
from irinspect.inspection.review_changes import EditFault, MergeFaults

MARKUP_NAME = "<img src=x onerror=alert(1)>'\"#%20<!--<script>.tiff"
USER_TEXT = '=1+1 </script><b>#panic("x") $y$ 变电站 서울 Zoë'
OPERATOR_TEXTS = ("gone.tiff", "notes.txt", "flash7", "irinspect report")
"""What the operator is told of `build_client_run`: a sheet row, an ignored file, the directory and any remedy."""


def build_client_run(directory):
    """Inspect, review and export two faults, of which one has two views and a photo; return the run directory."""
    spots_by_file = {
        "t1_far.tiff": {(30, 90): 70},
        "t1_near.tiff": {(100, 40): 95},
        "t1_back.tiff": {},
        MARKUP_NAME: {(60, 60): 50},
        "cb3.tiff": {},
        "lamp.tiff": {(130, 20): 44},
    }
    for index, (name, spots_c) in enumerate(spots_by_file.items()):
        write_spots(directory / "flash7" / name, spots_c, background_c=20 + index / 10)
    (directory / "flash7/t1_near_vis.jpg").write_bytes(encode_image(np.full((90, 120, 3), (90, 120, 100), np.uint8)))
    (directory / "flash7/empty.jpg").touch()
    (directory / "flash7/notes.txt").write_text("Ask for the key")
    assets = ("T1", "T1", "t1", "CB2", "CB3", "Lamp")
    with (directory / "sheet.csv").open("w", encoding="utf-8", newline="") as stream:
        rows = [(name, "North", asset, 20, f"WO-{asset}") for name, asset in zip(spots_by_file, assets, strict=True)]
        csv.writer(stream).writerows(
            [("file", "site", "asset", "ambient", "Work order"), *rows, ("gone.tiff", "North")]
        )
    run = irinspect.inspect(directory / "flash7", directory / "run", survey=directory / "sheet.csv").out
    execute_sql(run, "INSERT OR REPLACE INTO detections VALUES ('cb3.tiff', 0, 'arrester', 0.6, 10, 10, 30, 90)")
    execute_sql(run, "UPDATE thermograms SET ambiguous_indices = '[0]' WHERE file = 'cb3.tiff'")
    with irinspect.open_review(run) as review:
        ids = {fault.representative.file: fault.fault_id for fault in review.get_state().survey.faults}
        merged_id = ids["t1_far.tiff"]
        for change in (
            MergeFaults(fault_ids=(merged_id, ids["t1_near.tiff"])),
            EditFault(fault_id=merged_id, status="accepted", part="top clamp", phase="B", comment=USER_TEXT),
            EditFault(fault_id=ids["lamp.tiff"], status="rejected", comment="A floodlight"),
        ):
            review.apply_change(change, reviewer="Ann", revision=review.get_state().revision)
    irinspect.report(run, client="Northern Grid", not_inspected="Bay 4: locked")
    return run


def build_empty_run(directory):
    """Inspect two frames without a fault, and return the run directory."""
    for index in range(2):
        write_spots(directory / f"frames/{index}.tiff", {}, background_c=20 + index)
    return irinspect.inspect(directory / "frames", directory / "run").out


def set_cameras(run, cameras):
    """Store a (model, serial number, lens) for each frame of `build_empty_run`, as a camera's own files would."""
    for index, camera in enumerate(cameras):
        execute_sql(
            run, "UPDATE frames SET camera = ?, serial_number = ?, lens = ? WHERE file = ?", *camera, f"{index}.tiff"
        )


def execute_sql(run, statement, *values):
    with closing(sqlite3.connect(run / "run.sqlite")) as connection, connection:
        assert connection.execute(statement, values).rowcount == 1


def read_pdf_pages(run):
    document = pypdfium2.PdfDocument(run / "report.pdf")
    return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def read_worksheet(run, title):
    """Return each row of a worksheet of report.xlsx as its values by header."""
    header, *rows = openpyxl.load_workbook(run / "report.xlsx")[title].values
    return [dict(zip(header, row, strict=True)) for row in rows]
