import json
from pathlib import Path

import numpy as np
import pytest

from irinspect import InputError
from irinspect.datasets.config import DataConfig
from irinspect.datasets.dataset import Dataset
from irinspect.datasets.labels import Sample
from irinspect.evaluation.predictions import PredictionFile

IMAGE_NAMES = ("a/007.tiff", "a/-b.tiff")
EXPECTED = [
    [("breaker", 0.75, [10.5, 20, 40, 60]), ("insulator", 0.5, [1, 2, 4, 6])],
    [("insulator", 0.25, [5, 5, 9, 9])],
]
HEADER = "file,label,score,x1,y1,x2,y2\n"
IMAGES = [{"id": 7, "file_name": "-b.jpg"}, {"id": 3, "file_name": "007.jpg"}]
CATEGORIES = [{"id": 1, "name": "Bushing"}, {"id": 2, "name": "breaker"}]


def make_entries(image_ids, category_ids, scale_factor=1):
    """Return `EXPECTED` as a COCO results list, with the IDs of the two images and of breaker and insulator."""
    rows = [(0, 1, 0.5, [1, 2, 3, 4]), (1, 1, 0.25, [5, 5, 4, 4]), (0, 0, 0.75, [10.5, 20, 29.5, 40])]
    return [
        {
            "image_id": image_ids[image_index],
            "category_id": category_ids[class_id],
            "score": score,
            "bbox": [value * scale_factor for value in box],
        }
        for image_index, class_id, score, box in rows
    ]


@pytest.fixture
def read_predictions(tmp_path):
    def read_content(content, image_names=IMAGE_NAMES, has_coco_labels=False):
        config = DataConfig(file=Path("data.yaml"), names=("breaker", "insulator"), aliases={"bushing": "insulator"})
        no_labels = np.empty((0, 4)), np.empty(0, int), np.empty(0, bool)
        samples = [Sample(tmp_path / name, name, 100, 80, *no_labels) for name in image_names]
        dataset = Dataset(config, {"test": samples}, {"test": []})
        if has_coco_labels:
            dataset.input_paths.append(tmp_path / "labels.json")
            dataset.input_paths[0].write_text(json.dumps({"images": IMAGES, "categories": CATEGORIES}))
        path = tmp_path / ("theirs.csv" if isinstance(content, str) else "theirs.json")
        path.write_bytes(
            content
            if isinstance(content, bytes)
            else (content if isinstance(content, str) else json.dumps(content)).encode()
        )
        predictions = PredictionFile.read(path, dataset, "test")
        return [list(predictions.get_detections(sample.path)) for sample in samples], predictions

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}007.tiff,insulator,.5,1,2,4,6\n'-b.tiff,insulator,.25,5,5,9,9\n007.tiff,breaker,.75,10.5,20,40,60\n",
        "Run 3\n\nScore;File;Label;X1;Y1;X2;Y2;max_c\n0,75;C:\\a\\007.TIFF;Breaker;10,5;20;40;60;\n;;;;;;;\n"
        "0,5;C:\\a\\007.TIFF;bushing;1;2;4;6;\n0,25;-b;insulator;5;5;9;9;\n0,9;-b;bird;1;1;9;9\n0,9;c;breaker;1;1;9;9",
        make_entries((7, "-b"), (0, 1)),
        make_entries((" 007 ", "-b"), (1.0, 2.0)),
        [entry | {"file_name": ("007.png", "-b.png")[entry["image_id"]]} for entry in make_entries((0, 1), (1, 2))],
        {"categories": CATEGORIES, "annotations": make_entries((7, "-b"), (2, 1))},
        {"images": IMAGES, "categories": CATEGORIES, "annotations": make_entries((3, 7), (2, 1))},
        {
            "images": [image | {"width": 200, "height": 160} for image in IMAGES],
            "categories": CATEGORIES,
            "annotations": make_entries((3, 7), (2, 1), scale_factor=2),
        },
    ],
    ids=["csv", "spreadsheet", "yolov5", "from 1", "ultralytics", "categories", "whole", "scaled"],
)
def test_each_form_gives_the_same_detections(read_predictions, content):
    assert read_predictions(content)[0] == EXPECTED


def test_a_results_list_has_the_ids_of_the_coco_labels(read_predictions):
    assert read_predictions(make_entries((3, 7), (2, 1)), has_coco_labels=True)[0] == EXPECTED
    with pytest.raises(InputError, match="more than one way"):  # stems, so 1 could be an index or the labels' ID
        read_predictions(make_entries(("007", "-b"), (1, 2)), has_coco_labels=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER, "has no predictions"),
        ("file,label,x1,y1,x2,y2\n", "no header row"),
        (f"{HEADER}007,breaker,75,1,1,9,9", "line 2: score must be between 0 and 1, got 75"),
        (f"{HEADER}007,breaker,0.5,1,1,nan,9", "line 2: 'nan' is not a number"),
        (f"{HEADER}007,breaker,0.5,1,1,1e300,9", "line 2: .* beyond"),
        (f"{HEADER}007,breaker,0.5,20,20,9,9", "line 2: .* negative width"),
        (f"{HEADER},breaker,0.5,1,1,9,9", "line 2: the file is missing"),
        (f"{HEADER}007,breaker,0.5,0.1,0.1,0.5,0.5", "fractions"),
        (f"{HEADER}007,bird,0.5,1,1,9,9", "has none of the classes breaker, insulator"),
        (f"{HEADER}other.jpg,breaker,0.5,1,1,9,9", "names none of the labelled `test` images"),
        (make_entries((7, "-b"), (1, 1)), "more than one way"),
        (make_entries((7, "-b"), (0, 2)), "do not fit"),
        (make_entries((7, None), (0, 1)), "an id is null"),
        (make_entries((7, 8), (0, 1)), "image_id 8 is neither"),
        ([{"image_id": 7, "category_id": 0, "bbox": [1, 1, 9, 9]}], "prediction 1: 'score' is missing"),
        ([{"image_id": 7, "category_id": 0, "score": 1, "bbox": [1, 1]}], "prediction 1: bbox must be"),
        ({"images": IMAGES, "annotations": make_entries((3, 9), (0, 1))}, "prediction 2: there is no image with id 9"),
        (
            {"images": [IMAGES[1] | {"width": 64, "height": 64}], "annotations": make_entries((3, 3), (0, 1))},
            "states 64x64 for a/007.tiff, which is 100x80",
        ),
        (b"[" * 200_000, "not valid COCO JSON"),
        (b"3", "not valid COCO JSON"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "json",
)
def test_an_invalid_or_ambiguous_file_is_refused(read_predictions, content, cause):
    with pytest.raises(InputError, match=rf"theirs\.\w+: .*{cause}"):
        read_predictions(content)


def test_a_name_that_fits_two_images_is_refused(read_predictions):
    image_names = ("a/1.png", "b/1.png")
    with pytest.raises(InputError, match="matches both"):
        read_predictions(f"{HEADER}1.png,breaker,0.5,1,1,9,9", image_names)
    assert read_predictions(f"{HEADER}b/1.png,breaker,0.5,1,1,9,9", image_names)[0] == [
        [],
        [("breaker", 0.5, [1, 1, 9, 9])],
    ]


def test_a_class_is_unscored_only_if_the_files_categories_lack_it(read_predictions):
    _, unlisted = read_predictions(f"{HEADER}007,breaker,0.5,1,1,9,9")
    assert unlisted.names == ("breaker", "insulator")
    for caveat, expected in zip(unlisted.caveats, ("below 0.50", "1 of the 2 images", "no insulator"), strict=True):
        assert expected in caveat
    entries = [entry | {"score": 0.002} for entry in make_entries((7, "-b"), (2, 2))]
    _, listed = read_predictions({"categories": CATEGORIES[1:], "annotations": entries})
    assert (listed.names, listed.caveats) == (("breaker",), [])
