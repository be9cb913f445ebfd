"""Data configs, groups, sources and leaks."""

import pytest
from dataset_factories import BOXES, CONFIG, YOLO_ROW, load_files, make_png

from irinspect import InputError
from irinspect.datasets.dataset import load_dataset

ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{index + 1}: &a{index + 1} [{f'*a{index}, ' * 9}]\n" for index in range(12)
)


@pytest.mark.parametrize("content", ["", "\ufeff", "\n"])
def test_an_empty_label_file_is_background_and_a_missing_one_unlabelled(tmp_path, content):
    dataset = load_files(tmp_path, {"labels/a.txt": content, "images/b.png": make_png(1)})
    assert [len(sample.boxes) for sample in dataset.require_samples("train")] == [0]
    assert [path.name for path in dataset.unlabelled["train"]] == ["b.png"]


@pytest.mark.parametrize(("encoding", "option"), [("utf-8", ""), ("cp1252", ", encoding: cp1252")])
def test_group_names_match_in_any_spelling(tmp_path, encoding, option):
    files = {"images/b.png": make_png(1), "labels/a.txt": "", "labels/b.txt": ""}
    files["g.csv"] = "image,group\na,Süd bay\nb,SÜD\xa0bay".encode(encoding)
    dataset = load_files(tmp_path, files, CONFIG + f"groups: {{table: g.csv{option}}}\nval_groups: [süd bay]")
    assert len(dataset.samples["val"]) == 2
    assert {tmp_path / name for name in (*files, "data.yaml", "images", "labels")} <= set(dataset.input_paths)


def test_the_same_image_in_train_and_val_is_an_error(tmp_path):
    files = {"labels/a.txt": "", "other/copy.png": make_png(), "other/copy.txt": ""}
    with pytest.raises(InputError, match="the same image is in train"):
        load_files(tmp_path, files, CONFIG + "val: other").require_valid()


def test_a_class_that_a_source_does_not_name_is_unlabelled_there(tmp_path):
    source = "train: images\nnames: [breaker]\nlabel_names: [vest, breaker]"
    files = {"labels/a.txt": f"{YOLO_ROW}\n0 .5 .5 .1 .1", "one.yaml": source}
    (sample,) = load_files(tmp_path, files, "names: [arrester, breaker]\nsources: [one.yaml]").require_samples("train")
    assert (sample.boxes.tolist(), sample.classes.tolist(), sample.unlabelled) == (BOXES, [1], (0,))


def test_an_ultralytics_config_is_read_but_its_code_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOT", str(tmp_path))
    config = "path: $ROOT\ntrain: .\\images\nval:\nnc: 2\nnames: {0: no, 1: 007}\n"
    config += f"download: open('{tmp_path}/marker', 'w')"
    assert load_files(tmp_path, {"labels/a.txt": ""}, config).names == ("no", "007")
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (CONFIG + "lables: x", "lables: unknown key"),
        (CONFIG + "names: [x]", "`names` is given twice"),
        (CONFIG + "aliases: {a: b}", "`b` is not among the names"),
        (CONFIG + "path: $NOT_SET_ANYWHERE/x", "NOT_SET_ANYWHERE is not set"),
        (CONFIG + "labels: nowhere", "does not exist"),
        ("names: [a\n", "not valid YAML"),
        (f"# 数据集\n{CONFIG}".encode("gbk"), "save it as UTF-8"),
        ("- " * 100_000, "20 levels"),
        (ALIAS_BOMB, "expands past the limit"),
    ],
    ids=range(9),
)
def test_an_invalid_config_is_an_error_that_names_it(tmp_path, config, expected):
    with pytest.raises(InputError, match=r"data\.yaml") as error:
        load_files(tmp_path, {}, config)
    assert expected in error.value.cause


def test_the_substation_config_has_the_published_counts_and_no_leaks(data):
    dataset = load_dataset("data_configs/substation.yaml")
    assert not dataset.problems and not dataset.leaks
    train, val, test = ([count for count, _ in dataset.count_boxes(split).values()] for split in dataset.samples)
    assert test == [16, 30, 32, 221]
    assert list(map(sum, zip(train, val, strict=True))) == [44, 112, 137, 828]
    assert {sample.group for sample in dataset.samples["val"]} == set(dataset.config.val_groups)
