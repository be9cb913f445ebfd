"""Small data sets, written from a mapping of file names to contents."""

import json

import numpy as np
from factories import encode_image, make_voc_xml

from irinspect.datasets.dataset import load_dataset

CONFIG = "train: images\nnames: [arrester, breaker]\n"
# One breaker in a 100x50 image.
BOXES = [[20, 10, 60, 30]]
YOLO_ROW = "1 .4 .4 .4 .4"
VOC_XML = make_voc_xml([("breaker", 21, 11, 60, 30)], (100, 50))


def make_png(level=0, **options):
    return encode_image(np.full((50, 100), level, np.uint8), "PNG", **options)


def make_coco_json(file_names=("a.png",), **annotation_fields):
    """The first image holds a breaker, and any other an arrester."""
    images = [
        {"id": 70 + index, "file_name": name, "width": 100, "height": 50} for index, name in enumerate(file_names)
    ]
    annotations = [
        {"id": 5 + index, "image_id": image["id"], "category_id": 0 if index else 9, "bbox": [20, 10, 40, 20]}
        | annotation_fields
        for index, image in enumerate(images)
    ]
    categories = [{"id": 9, "name": "Breaker"}, {"id": 0, "name": "arrester"}]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


def load_files(directory, files, config=CONFIG):
    """Write `files`, `data.yaml` and `images/a.png`, and load them. A content of None omits that file."""
    for name, content in ({"images/a.png": make_png(), "data.yaml": config} | files).items():
        if content is not None:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_dataset(directory / "data.yaml")


def get_classes(dataset):
    """Return the class indices of each training image, by its name."""
    return {sample.name: sample.classes.tolist() for sample in dataset.require_samples("train")}
