import random

import pytest

from irinspect.reporting.styles import assign_model_styles


@pytest.mark.parametrize("model_count", [2, 7, 10, 25])
def test_styles_are_distinct_and_independent_of_the_order(model_count):
    names = ["equipment", *(f"model {number}" for number in range(1, model_count))]
    styles = assign_model_styles(names)
    assert assign_model_styles(random.Random(0).sample(names, model_count)) == styles
    assert len({(style["color"], style["linestyle"]) for style in styles.values()}) == model_count
    for key in ("color", "linestyle", "marker"):
        assert len({style[key] for style in styles.values()}) == min(model_count, 10)


def test_a_model_keeps_its_style_beside_other_models_unless_it_collides():
    names = [f"model {number}" for number in range(6)] + ["equipment"]
    styles, single_styles = assign_model_styles(names), [assign_model_styles([name])[name] for name in names]
    unique_names = [name for name, style in zip(names, single_styles, strict=True) if single_styles.count(style) == 1]
    assert len(unique_names) > 1
    assert all(styles[name] == single_styles[names.index(name)] for name in unique_names)
