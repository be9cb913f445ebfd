"""A small valid file for each parser of the project. `python tests/parsers.py` fuzzes them with atheris."""

import contextlib
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from factories import encode_image, encode_tiff, make_flir_jpeg, make_ramp, make_state_grid_jpeg, make_voc_xml
from maker_factories import encode_zip, make_fluke_members, make_fluke_temperature_members, make_testo_bmt


def build_parser_samples():
    """Return each format's sample bytes and a function that parses a path and checks the result.

    The imports are local so that atheris can instrument them.
    """
    from irinspect import Detections, Frame, read_frames
    from irinspect.batch.records import build_frame_record
    from irinspect.datasets import coco, voc, yolo
    from irinspect.datasets.config import DataConfig
    from irinspect.datasets.validation import validate_annotation
    from irinspect.frames.discover import InputFile
    from irinspect.inspection.survey_sheet.reader import SurveySheet
    from irinspect.personnel.rules import DEFAULT_RULE_BOOK_PATH, RuleBook
    from irinspect.storage.tables import read_columns
    from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack

    def check_frames(path):
        for frame in read_frames(path):
            json.dumps(vars(build_frame_record("a", frame, Detections.empty()).metadata), allow_nan=False, default=str)
            if frame.has_temperatures:
                readings = frame.celsius[frame.valid_mask]
                assert readings.min() > -273 and readings.max() < 5000

    def check_fluke_member(members, name, path):
        """A mutated archive mostly fails its checksums, so each member is also mutated and then packed."""
        path.write_bytes(encode_zip(members | {name: path.read_bytes()}))
        check_frames(path)

    def check_annotations(*annotations):
        frame = Frame(np.zeros((50, 100), np.uint8))
        for annotation in annotations:
            boxes = validate_annotation(annotation, frame, ["breaker"], {"breaker": 0})[0]
            assert (boxes >= 0).all() and (boxes[:, 2:] > boxes[:, :2]).all() and (boxes[:, 2:] <= (100, 50)).all()

    def check_coco(path):
        check_annotations(*(annotation for _, annotation in coco.read_annotations(path)[0]))

    def resolve_sheet(path):
        SurveySheet.read(path).match_files(files := [InputFile(Path("/in/a.jpg"), "a.jpg")]).resolve_values(files, {})

    grid = make_ramp(4, 6)
    flir = make_flir_jpeg(grid)
    fff = flir[flir.index(b"FFF\0") :]
    matrix = "Temperature (°C)\n" + "\n".join(";".join(f"{value:.1f}" for value in row) for row in make_ramp(5, 6))
    labels = {
        "images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 50}],
        "categories": [{"id": 9, "name": "breaker"}],
        "annotations": [{"id": 5, "image_id": 1, "category_id": 9, "bbox": [20, 10, 40, 20]}],
    }
    sheet = (
        "Survey\nfile;site;ambient (°F);load;wind;emissivity\na.jpg;North;68,5;60%;3 km/h;0,95\n;South;20 °C;200 A;;\n"
    )
    texts = {
        "matrix": (matrix, check_frames),
        "yolo": (
            "0 0.4 0.4 0.4 0.4\n0 0.2 0.2 0.6 0.2 0.6 0.6\n",
            lambda path: check_annotations(yolo.read_annotation(path)),
        ),
        "voc": (
            make_voc_xml([("breaker", 21, 11, 60, 30, 1)], (100, 50)),
            lambda path: check_annotations(voc.read_annotation(path)),
        ),
        "coco": (json.dumps(labels), check_coco),
        "config": ("train: a\nnames: {0: breaker, 1: b}\naliases: {c: b}\nval_share: 0.2\n", DataConfig.read),
        "table": ("Visits\nimage,visit\na.png,1\n", lambda path: read_columns(path, ("image", "visit"))),
        "sheet": (sheet, resolve_sheet),
        "pack": ((PACKS_DIRECTORY / "dlt664.yaml").read_text("utf-8"), RulePack.read),
        "rules": (DEFAULT_RULE_BOOK_PATH.read_text("utf-8"), RuleBook.read),
    }
    gdal_metadata = '<GDALMetadata><Item role="scale">0.5</Item><Item role="unittype">degC</Item></GDALMetadata>'
    gdal_tags = [(42112, "s", 0, gdal_metadata, True), (42113, "s", 0, "-9999", True)]
    fluke_members = make_fluke_members(grid)
    fluke_samples = {
        f"fluke {Path(name).name}": (content, partial(check_fluke_member, members, name))
        for members in (make_fluke_temperature_members(grid), fluke_members)
        for name, content in members.items()
        if not name.endswith(".jpg")
    }
    images = {
        "flir": flir,
        "sequence": fff * 2,
        "state grid": make_state_grid_jpeg(grid),
        "fluke": encode_zip(fluke_members),
        "testo": make_testo_bmt(grid),
        "tiff": encode_tiff(grid),
        "tiff stack": encode_tiff(grid, grid, extratags=gdal_tags),
        "jpeg": encode_image(np.zeros((8, 8), np.uint8), orientation=6),
    }
    return (
        {name: (content, check_frames) for name, content in images.items()}
        | fluke_samples
        | {name: (text.encode(), parse) for name, (text, parse) in texts.items()}
    )


def fuzz_parsers():
    import atheris

    from irinspect import InputError

    with atheris.instrument_imports(include=["irinspect"]):
        samples = list(build_parser_samples().values())
    with tempfile.TemporaryDirectory() as name:
        (corpus := Path(name, "corpus")).mkdir()
        for index, (content, _) in enumerate(samples):
            (corpus / str(index)).write_bytes(bytes([index]) + content)

        def parse_input(data):
            if data:
                Path(name, "input").write_bytes(data[1:])
                with contextlib.suppress(InputError):
                    samples[data[0] % len(samples)][1](Path(name, "input"))

        atheris.Setup([*sys.argv, str(corpus)], parse_input)
        atheris.Fuzz()


if __name__ == "__main__":
    fuzz_parsers()
