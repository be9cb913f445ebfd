import numpy as np
import pytest
from factories import encode_image, hash_directory, make_voc_xml, run_cli

from irinspect import InputError
from irinspect.datasets.dataset import load_dataset
from irinspect.datasets.splitting import split


@pytest.fixture
def config(tmp_path):
    """Twelve visits of different sizes with random boxes, some difficult; each visit's last image is unlabelled."""
    rng, root, rows = np.random.default_rng(0), tmp_path / "set", ["image,group"]
    for directory in ("images", "labels"):
        (root / directory).mkdir(parents=True)
    for visit in range(12):
        for index in range(count := 3 + visit % 4):
            name = f"변전소 {visit}.{index}"
            (root / "images" / f"{name}.png").write_bytes(encode_image(rng.integers(0, 255, (45, 70), np.uint8), "PNG"))
            rows.append(f"{name}.png,visit {visit}")
            corners = rng.integers(2, 40, (rng.integers(0, 4), 2)) / 2
            objects = [(rng.choice(["a", "b&lt;"]), x, y, x + 11, y + 17.25, rng.integers(2)) for x, y in corners]
            if index < count - 1:
                (root / "labels" / f"{name}.xml").write_text(make_voc_xml(objects, (70, 45)), encoding="utf-8")
    (root / "visits.csv").write_text("\n".join(rows), encoding="utf-8")
    (root / "data.yaml").write_text("train: images\nnames: [a, b<]\ngroups: {table: visits.csv}")
    return root / "data.yaml"


def read_contents(config):
    dataset = load_dataset(config)
    dataset.require_valid()
    return {
        sample.path: (sample.group, sorted(np.column_stack([sample.boxes, sample.classes, sample.difficult]).tolist()))
        for samples in dataset.samples.values()
        for sample in samples
    } | {path: None for paths in dataset.unlabelled.values() for path in paths}


def test_labels_round_trip_through_every_format(config, tmp_path):
    before, current = hash_directory(config.parent), config
    for step, label_format in enumerate(("yolo", "coco", "voc", "coco", "yolo", "voc")):
        assert (
            run_cli("dataset", "convert", "--data", current, "--to", label_format, "--out", tmp_path / str(step)) == 0
        )
        assert read_contents(current := tmp_path / str(step) / "data.yaml") == read_contents(config)
    assert hash_directory(config.parent) == before


@pytest.mark.parametrize("seed", range(5))
def test_a_split_keeps_each_group_together_and_loses_no_image(config, tmp_path, seed):
    dataset = load_dataset(new_config := split(config, tmp_path / "split", val=0.25, test=0.15, seed=seed))
    assert read_contents(new_config) == read_contents(config)
    groups_by_split = [
        {dataset.groups[path] for path in [*(sample.path for sample in samples), *dataset.unlabelled[name]]}
        for name, samples in dataset.samples.items()
    ]
    assert sum(map(len, groups_by_split)) == 12 and all(groups_by_split)
    assert len(dataset.samples["val"]) / 42 == pytest.approx(0.25, abs=0.08)


def test_duplicate_images_stay_in_one_split(config, tmp_path):
    images = config.parent / "images"
    for visit in range(1, 6):
        (images / f"변전소 {visit}.0.png").write_bytes((images / "변전소 0.0.png").read_bytes())
    assert not load_dataset(split(config, tmp_path / "split", val=0.5)).leaks


def test_an_image_without_a_group_stops_a_split(config, tmp_path):
    (config.parent / "visits.csv").write_text("image,group\nother,visit 1")
    with pytest.raises(InputError, match="gives no group for 54 images"):
        split(config, tmp_path / "split")
