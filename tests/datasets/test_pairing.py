"""Which labels, and which class list, belong to each image."""

import pytest
from dataset_factories import BOXES, CONFIG, VOC_XML, YOLO_ROW, get_classes, load_files, make_coco_json, make_png

from irinspect import InputError
from irinspect.datasets.formats import make_unique_stems

COCO_CONFIG = CONFIG + "labels: c.json"
ARRESTER_ROW = "0 .4 .4 .4 .4"


@pytest.mark.parametrize(
    ("image_name", "file_name"),
    [
        ("a.png", "a.png"),
        ("a.png", "a.jpg"),
        ("a.png", "C:\\survey\\images\\a.png"),
        ("a.png", "images/A.PNG"),
        ("a.png", "data/local-files/site/a.png"),
        ("a.png", "/data/local-files/?d=site/a.png"),
        ("a.png", "/data/local-files/?d=a.png"),
        ("a.png", "images/1a2b3c4d__a.png"),
        ("a.png", "images/3/1a2b3c4d-a.png"),
        ("a.png", "/data/upload/3/1a2b3c4d-a.png"),
        ("a.png", "s3://bucket/site/a.png"),
        ("bay 1.png", "/data/upload/3/1a2b3c4d-bay_1.png"),
        ("bay 1.png", "/data/local-files/?d=site%5Cbay%201.png"),
        ("1a2b3c4d__a.png", "images/a.png"),
        ("visit/a.png", "images/visit/a.png"),
        ("visit/a.png", "images/1a2b3c4d__visit__a.jpg"),
    ],
)
def test_a_coco_file_name_matches_its_image(tmp_path, image_name, file_name):
    files = {"images/a.png": None, f"images/{image_name}": make_png(), "c.json": make_coco_json([file_name])}
    (sample,) = load_files(tmp_path, files, COCO_CONFIG).require_samples("train")
    assert (sample.boxes.tolist(), sample.classes.tolist()) == (BOXES, [1])


@pytest.mark.parametrize("file_name", ["visit 2/a.png", "images/visit 2/a.png", "20260301-a.png", "visit__a.png"])
def test_an_image_never_takes_the_labels_of_another_visit(tmp_path, file_name):
    assert not load_files(tmp_path, {"c.json": make_coco_json([file_name])}, COCO_CONFIG).samples["train"]


@pytest.mark.parametrize("file_names", [("a.png", "a.jpg"), ("a.png.jpg", "a.jpg.jpg")])
def test_coco_distinguishes_images_with_one_stem(tmp_path, file_names):
    files = {"images/a.jpg": make_png(1), "c.json": make_coco_json(file_names)}
    assert get_classes(load_files(tmp_path, files, COCO_CONFIG)) == {"a.png": [1], "a.jpg": [0]}


@pytest.mark.parametrize(
    "label_names",
    [
        {"a.webp.jpg": "a.webp", "a.png": "a"},
        {"a.png.jpg": "a.png", "a.png": "a"},
        {"a.jpg": "a.jpg", "a.png": "a.png"},
        {"a.jpg": "a.jpg", "a.png": "a"},
        {"1a2b3c4d-a.png": "1a2b3c4d-a", "a.png": "a"},
        {"x/a.png": "x/a", "a.png": "a"},
        {"x/a.png": "x__a", "a.png": "a"},
        {"x/a.png": "1a2b3c4d__x__a", "a.png": "9f8e7d6c__a"},
    ],
)
def test_each_image_gets_its_label_file(tmp_path, label_names):
    (other_image, other_label), (_, label) = label_names.items()
    files = {f"images/{other_image}": make_png(1), f"labels/{other_label}.txt": ARRESTER_ROW}
    dataset = load_files(tmp_path, files | {f"labels/{label}.txt": YOLO_ROW}, CONFIG + "labels: labels")
    assert get_classes(dataset) == {"a.png": [1], other_image: [0]} and not dataset.problems


def test_flattened_stems_have_no_directories_and_stay_unique():
    assert make_unique_stems(["x/a.jpg", "x/a.tiff", "y/a.jpg"], flatten=True) == ["x__a.jpg", "x__a.tiff", "y__a"]


@pytest.mark.parametrize("second_name", ["a.xml", "1a2b3c4d__a.txt"])
def test_two_label_files_for_one_image_are_an_error(tmp_path, second_name):
    with pytest.raises(InputError, match="has two sets of labels"):
        get_classes(load_files(tmp_path, {"labels/a.txt": "", f"labels/{second_name}": ""}))


@pytest.mark.parametrize("class_list", ["classes.txt", "labels/classes.txt"])
@pytest.mark.parametrize("subdirectory", ["", "train/"])
def test_classes_txt_names_the_yolo_indices(tmp_path, class_list, subdirectory):
    files = {"images/a.png": None, f"images/{subdirectory}a.png": make_png(), f"labels/{subdirectory}a.txt": YOLO_ROW}
    config = "train: images\nnames: [arrester, transformer, insulator]\n"
    files[class_list] = "arrester\r\nInsulator\r\ntransformer\r\n"
    assert get_classes(load_files(tmp_path, files, config)) == {"a.png": [2]}
    assert get_classes(load_files(tmp_path, files, config + "label_names: [x, arrester]")) == {"a.png": [0]}


def test_names_may_rename_classes_by_position(tmp_path):
    dataset = load_files(tmp_path, {"labels/a.txt": YOLO_ROW, "labels/classes.txt": "arrester\nswitch"})
    assert get_classes(dataset) == {"a.png": [1]}
    assert [problem.cause for problem in dataset.problems] == ["class 1 is 'switch' here, and was read as 'breaker'."]


@pytest.mark.parametrize(
    ("class_lists", "expected"),
    [
        ({"classes.txt": "breaker\nbird"}, "class 'bird' is not among"),
        ({"classes.txt": "breaker\narrester", "labels/classes.txt": "arrester\nbreaker"}, "in another order"),
    ],
)
def test_an_ambiguous_class_list_is_an_error(tmp_path, class_lists, expected):
    with pytest.raises(InputError, match=expected):
        get_classes(load_files(tmp_path, {"labels/a.txt": YOLO_ROW} | class_lists))


@pytest.mark.parametrize(
    ("list_name", "line"),
    [
        ("train.txt", "./data/obj/0.png"),
        ("data/train.txt", "obj/0.png"),
        ("data/train.txt", "data\\obj\\0.png"),
        ("data/lists/train.txt", "data/obj/0.png"),
        ("train.txt", "project/data/obj/0.png"),
        ("data/train.txt", "/content/darknet/data/obj/0.png"),
        ("data/train.txt", "D:\\darknet\\data\\obj\\0.png"),
    ],
)
def test_a_listed_image_is_found_and_a_missing_one_is_an_error(tmp_path, list_name, line):
    files = {"data/obj/0.png": make_png(), "data/obj/0.txt": YOLO_ROW, list_name: f"{line}\r\n\r\n"}
    config = CONFIG.replace("images", list_name)
    assert get_classes(load_files(tmp_path, files, config)) == {"0.png": [1]}
    files[list_name] += line.replace("0.png", "typo.png")
    with pytest.raises(InputError, match=r"train\.txt, line 3: the image .*typo\.png does not exist"):
        get_classes(load_files(tmp_path, files, config))


def test_the_pascal_voc_layout_with_its_lists(tmp_path):
    files = {"JPEGImages/7.png": make_png(), "Annotations/7.xml": VOC_XML, "ImageSets/Main/train.txt": "7\n"}
    dataset = load_files(tmp_path, files, "train: ImageSets/Main/train.txt\nnames: [breaker]")
    assert dataset.require_samples("train")[0].boxes.tolist() == BOXES
