import pytest

from irinspect import InputError
from irinspect.training.recipe import Recipe


def test_keywords_are_read_in_any_letter_case(tmp_path):
    (path := tmp_path / "r.yaml").write_text("keep: Last\narchitecture: {name: MobileNet-YOLOv4, attention: CBAM}")
    recipe = Recipe.load(path, {}, {})
    assert (recipe.keep, recipe.architecture.name, recipe.architecture.attention) == (
        "last",
        "mobilenet_yolov4",
        "cbam",
    )
    path.write_text("keep: Latest")
    with pytest.raises(InputError, match=r"r\.yaml: keep: .*'best' or 'last'"):
        Recipe.load(path, {}, {})
