import json

import cv2
import numpy as np
import pytest
from factories import hash_directory, make_state_grid_jpeg, read_table, run_cli
from run_factories import VERSION2_FIXTURES, assert_refused, copy_writable, write_card

import irinspect
from irinspect.datasets.dataset import load_dataset


@pytest.fixture
def card(tmp_path):
    return write_card(tmp_path / "card [1] *", {"a.tiff": 8, "b.tiff": 0, "visit/c.tiff": 50})


@pytest.mark.parametrize("label_format", ["voc", "yolo", "coco"])
def test_labels_load_as_a_data_set_with_the_detected_boxes(card, tmp_path, label_format):
    run = tmp_path / "run"
    assert run_cli("detect", card, "--out", run, "--labels", label_format, "--conf", 0.05) == 0
    samples = [sample for split in load_dataset(run / "data.yaml").samples.values() for sample in split]
    boxes = np.concatenate([sample.boxes for sample in sorted(samples, key=lambda sample: sample.path)])
    expected = [[float(row[name]) for name in ("x1", "y1", "x2", "y2")] for row in read_table(run / "detections.csv")]
    assert len(expected) >= 9 and np.allclose(boxes, expected, atol=1e-3)
    assert [cv2.imread(str(path)).shape for path in run.glob("images/**/*.jpg")] == [(288, 384, 3)] * 3


def test_labels_never_replace_the_inputs(tmp_path, capsys):
    (images := tmp_path / "project/images").mkdir(parents=True)
    (images / "a.jpg").write_bytes(make_state_grid_jpeg(np.full((24, 32), 20, np.float32)))
    arguments = ("detect", images, "--out", images.parent, "--labels", "voc", "--overwrite")
    assert_refused(tmp_path, capsys, "holds the inputs", *arguments)


@pytest.mark.parametrize("name", ["data.yaml", "images/a.jpg", "labels/other.xml", "frames.csv"])
def test_a_users_file_is_never_replaced(card, tmp_path, capsys, name):
    (path := tmp_path / "run" / name).parent.mkdir(parents=True)
    path.write_text("the user's")
    assert_refused(tmp_path, capsys, name, "detect", card, "--out", tmp_path / "run", "--labels", "voc", "--overwrite")


@pytest.mark.parametrize(("label_format", "suffix"), [("voc", ".xml"), ("yolo", ".txt")])
@pytest.mark.parametrize("overwrite", [False, True])
def test_corrections_and_deletions_are_kept_while_frames_are_added(card, tmp_path, label_format, suffix, overwrite):
    irinspect.detect(card, run := tmp_path / "run", labels=label_format)
    for name in (f"labels/a{suffix}", "data.yaml"):
        (run / name).write_text("corrected")
    (run / f"labels/b{suffix}").unlink()
    write_card(card, {"new.tiff": 0}, first_seed=3)
    irinspect.detect(card, run, conf=0.1, overwrite=overwrite)
    assert (run / f"labels/a{suffix}").read_text() == (run / "data.yaml").read_text() == "corrected"
    assert (run / f"labels/new{suffix}").exists() and (run / "images/new.jpg").exists()
    assert not (run / f"labels/b{suffix}").exists()


def test_new_frames_go_beside_a_corrected_coco_file(card, tmp_path):
    irinspect.detect(card, run := tmp_path / "run", labels="coco")
    (run / "labels.json").write_text("corrected")
    irinspect.detect(card, run, labels="coco")
    assert not (run / "labels-2.json").exists()
    write_card(card, {"new.tiff": 0}, first_seed=3)
    for _ in range(2):
        irinspect.detect(card, run, labels="coco")
        assert (run / "labels.json").read_text() == "corrected"
        assert [image["file_name"] for image in json.loads((run / "labels-2.json").read_text())["images"]] == [
            "new.jpg"
        ]


def test_a_correction_follows_its_frame_to_a_new_name(card, tmp_path):
    irinspect.detect(card / "visit", run := tmp_path / "run", labels="voc")
    (run / "labels/c.xml").write_text("corrected")
    for _ in range(2):
        irinspect.detect(card, run)
        assert (run / "labels/visit/c.xml").read_text() == (run / "labels/c.xml").read_text() == "corrected"
    assert not (run / "images/c.jpg").exists()


def test_the_label_format_changes_only_while_nothing_is_corrected(card, tmp_path, capsys):
    irinspect.detect(card, run := tmp_path / "run", labels="yolo")
    irinspect.detect(card, run, labels="voc")
    assert sorted(path.name for path in run.glob("labels/**/*.*")) == ["a.xml", "b.xml", "c.xml"]
    (run / "labels/a.xml").write_text("corrected")
    assert_refused(run, capsys, "give --labels voc", "detect", card, "--out", run, "--labels", "coco")


def test_corrected_labels_are_never_paired_with_another_surveys_frames(card, tmp_path, capsys):
    irinspect.detect(card, run := tmp_path / "run", labels="voc")
    (run / "labels/a.xml").write_text("corrected")
    other_card = write_card(tmp_path / "other", {"a.tiff": 0}, first_seed=3)
    assert_refused(run, capsys, "a.xml", "detect", other_card, "--out", run, "--labels", "voc", "--overwrite")


def test_a_version_2_run_keeps_its_labels_and_its_threshold(tmp_path):
    card, run = (copy_writable(VERSION2_FIXTURES / name, tmp_path / name) for name in ("card", "detect"))
    (run / "labels/hot.xml").write_text("corrected")
    (run / "labels/warm.xml").unlink()
    checksums = hash_directory(run / "labels")
    write_card(card, {"new.tiff": 0})
    irinspect.detect(card, run, labels="voc")
    irinspect.detect(card, tmp_path / "fresh", labels="voc", conf=0.2)
    assert read_table(run / "detections.csv") == read_table(tmp_path / "fresh/detections.csv")
    (run / "labels/new.xml").unlink()
    assert hash_directory(run / "labels") == checksums
