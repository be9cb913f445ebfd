"""Label files as users and labelling tools write them."""

import numpy as np
import pytest
from dataset_factories import BOXES, CONFIG, VOC_XML, YOLO_ROW, load_files, make_coco_json, make_png
from factories import make_voc_xml, run_cli

from irinspect import InputError
from irinspect.datasets.labels import enclose_rotated_box

COCO_CONFIG = CONFIG + "labels: c.json"
CHINESE_VOC_XML = VOC_XML.replace("<size>", "<folder>安全帽</folder><size>")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "1 0.4 0.4 0.4 0.4\n"),
        ("a.txt", "\ufeff1\t0.4\t0.4\t0.4\t0.4 \r\n\r\n"),
        ("a.txt", YOLO_ROW.encode("utf-16")),
        ("A.TXT", "1.0 0,4 0,4 0,4 0,4"),
        ("a.txt", "# boxes\n1, 0.4, 0.4, 0.4, 0.4"),
        ("a.txt", "1,0.4,0.4,0.4,0.4"),
        ("a.txt", "1;0,4;0,4;0,4;0,4"),
        ("a.png.txt", "1 0.2 0.2 0.6 0.2 0.6 0.6 0.2 0.6"),
        ("a.xml", VOC_XML),
        ("a.xml", make_voc_xml([(" BREAKER ", "21.0", "11,0", 60, 30)], (0, 0))),
        ("a.xml", VOC_XML.replace("<size>", "<filename>b.jpg</filename><size>")),
        ("a.xml", make_voc_xml([("breaker", 60, 30, 21, 11)], (100, 50))),
        *(
            ("a.xml", f'<?xml version="1.0" encoding="{encoding}"?>{CHINESE_VOC_XML}'.encode(encoding))
            for encoding in ("GBK", "gb2312", "Big5", "Shift_JIS", "UTF-16", "utf-8")
        ),
    ],
)
def test_every_spelling_gives_the_same_box(tmp_path, name, content):
    dataset = load_files(tmp_path, {f"labels/{name}": content, "labels/classes.txt": "arrester\nbreaker\n"})
    (sample,) = dataset.require_samples("train")
    assert (sample.boxes.tolist(), sample.classes.tolist()) == (BOXES, [1])


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "1 .4 .4 .4 .4\n\n1 40 20 40 20", "a.txt, row 3: 40 looks like pixels"),
        ("a.txt", "2 .4 .4 .4 .4", "row 1: class 2 is not among"),
        ("a.txt", "-1 .4 .4 .4 .4", "row 1: class -1 is not among"),
        ("a.txt", "1 .4 .4 .4", "row 1: has 4 values"),
        ("a.txt", "1 .4 nan .4 .4", "row 1: 'nan' is not a number"),
        ("a.txt", "1 1.3 .4 .2 .4", "row 1: the box lies outside"),
        ("a.xml", make_voc_xml([("breaker", 1, 1, 5, 5), ("pole", 1, 1, 5, 5)], (100, 50)), "object 2: class 'pole'"),
        ("a.xml", make_voc_xml([("breaker", 1, "", 5, 5)], (100, 50)), "object 1: a value is missing"),
        ("a.xml", make_voc_xml([("breaker", 0.2, 0.2, 0.6, 0.6)], (100, 50)), "object 1: the box looks like fractions"),
        ("a.xml", make_voc_xml([], (50, 50)), "is for a 50x50 image"),
        ("a.xml", "<annotation><object>", "a.xml: is not valid XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>', "a.xml: is not valid XML"),
        ("a.xml", CHINESE_VOC_XML.encode("gbk"), "save it as UTF-8."),
    ],
)
def test_an_invalid_label_is_an_error_that_names_it(tmp_path, name, content, expected):
    with pytest.raises(InputError) as error:
        load_files(tmp_path, {f"labels/{name}": content}).require_samples("train")
    assert expected in str(error.value)


@pytest.mark.parametrize(
    "fields", [{"category_id": 3}, {"image_id": 1}, {"bbox": [1, 2]}, {"bbox": [0.2, 0.2, 0.4, 0.4]}]
)
def test_an_invalid_coco_annotation_is_an_error_that_names_it(tmp_path, fields):
    (problem,) = load_files(tmp_path, {"c.json": make_coco_json(**fields)}, COCO_CONFIG).problems
    assert problem.fatal and problem.location == "annotation 1 (id 5)"


@pytest.mark.parametrize("row", ["0 .4 .4 0 .4", "0 .4 .4 .4 .01", "0 1.1 .4 .205 .4", "0 1 1 0 0"])
def test_a_box_under_a_pixel_wide_is_left_out_with_a_note(tmp_path, row):
    dataset = load_files(tmp_path, {"labels/a.txt": f"{YOLO_ROW}\n{row}"})
    assert dataset.require_samples("train")[0].boxes.tolist() == BOXES
    assert [(problem.location, problem.fatal) for problem in dataset.problems] == [("row 2", False)]


def test_labels_for_another_size_are_scaled_with_a_note(tmp_path):
    dataset = load_files(tmp_path, {"labels/a.xml": make_voc_xml([("breaker", 41, 21, 120, 60)], (200, 100))})
    assert dataset.require_samples("train")[0].boxes.tolist() == BOXES
    (note,) = dataset.problems
    assert "a.xml: is for a 200x100 image, but the image is 100x50" in str(note)


def test_labels_made_before_exif_rotation_are_rotated(tmp_path):
    dataset = load_files(tmp_path, {"images/a.png": make_png(orientation=6), "labels/a.xml": VOC_XML})
    assert dataset.require_samples("train")[0].boxes.tolist() == [[20, 20, 40, 60]]


@pytest.mark.parametrize(("degrees", "expected"), [(90, [[30, 0, 50, 40]]), (-270, [[30, 0, 50, 40]]), (180, BOXES)])
@pytest.mark.parametrize("label_format", ["coco", "voc"])
def test_the_rotation_of_a_cvat_box_is_applied(tmp_path, label_format, degrees, expected):
    attribute = f"<attributes><attribute><name>rotation</name><value>{degrees}</value></attribute></attributes>"
    files = {
        "c.json": make_coco_json(attributes={"occluded": False, "rotation": degrees}),
        "labels/a.xml": VOC_XML.replace("</object>", f"{attribute}</object>"),
    }
    dataset = load_files(tmp_path, files, COCO_CONFIG if label_format == "coco" else CONFIG)
    assert dataset.require_samples("train")[0].boxes.tolist() == expected


@pytest.mark.parametrize("seed", range(10))
def test_a_rotated_box_is_enclosed_tightly(seed):
    x1, y1, width, height, degrees = np.random.default_rng(seed).uniform(1, 360, 5)
    centre = complex(x1 + width / 2, y1 + height / 2)
    corners = np.array([complex(x, y) for x in (x1, x1 + width) for y in (y1, y1 + height)])
    rotated = centre + (corners - centre) * np.exp(1j * np.radians(degrees))
    expected = rotated.real.min(), rotated.imag.min(), rotated.real.max(), rotated.imag.max()
    assert enclose_rotated_box((x1, y1, x1 + width, y1 + height), degrees) == pytest.approx(expected)


def test_a_tie_is_rounded_as_in_the_digests_of_stored_studies(tmp_path):
    dataset = load_files(tmp_path, {"labels/a.xml": make_voc_xml([("breaker", 21, 11, 60.0005, 30)], (100, 50))})
    assert dataset.require_samples("train")[0].boxes[0, 2] == 60.0


def test_aliases_and_difficult_boxes(tmp_path):
    objects = [("Circuit Breaker", 21, 11, 60, 30, 1), ("bird", 1, 1, 5, 5), ("arrester", 91, 41, 130, 50)]
    config = CONFIG + "aliases: {circuit_breaker: breaker, bird: null}"
    (sample,) = load_files(tmp_path, {"labels/a.xml": make_voc_xml(objects, (100, 50))}, config).samples["train"]
    assert sample.boxes.tolist() == [*BOXES, [90, 40, 100, 50]]
    assert (sample.classes.tolist(), sample.difficult.tolist()) == ([1, 0], [True, False])


def test_check_lists_every_invalid_row_and_counts_the_others(tmp_path, capsys):
    load_files(tmp_path, {"labels/a.txt": "1 .4 .4 .4 .4\n7 .4 .4 .4 .4\nx\n0 0 0 .5 .5"})
    assert run_cli("dataset", "check", "--data", tmp_path / "data.yaml") == 1
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "breaker 1 boxes 0 difficult" in lines and lines[-1] == "Errors: 2. Notes: 1."
    assert all(any(f"a.txt, row {row}:" in line for line in lines) for row in (2, 3, 4))
