"""The search space, from text such as `learning_rate=1e-4..1e-2:log` or `batch=4,8,16`."""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import Trial

from irinspect.detection.spec import STRIDE
from irinspect.runtime.errors import InputError
from irinspect.runtime.settings import normalise_name
from irinspect.training.recipe import Recipe
from irinspect.tuning.sampler import SearchSpace

DEFAULT_ENTRIES = ("learning_rate=1e-4..1e-2:log", "weight_decay=1e-4..0.5:log")
"""The two settings that the equipment paper searches."""
_RANGE_PATTERN = re.compile(r"(.+?)(?:\.{2,3}|…)(.+?)(?:[\s:]+(log|linear))?", re.IGNORECASE)
_SYNTAX_HINT = "write KEY=LOW..HIGH, KEY=LOW..HIGH:log or KEY=A,B,C"


def parse_space(entries: Sequence[str], recipe: Recipe) -> SearchSpace:
    """Parse `--search` options.

    Args:
        entries: `KEY=VALUES` texts, which add to `DEFAULT_ENTRIES` or replace their ranges.
        recipe: The recipe that validates the keys and the values.

    Returns:
        The distribution of each key.

    Raises:
        InputError: A key is unknown, or the values are invalid for it.
    """
    space, settings = {}, flatten_settings(recipe)
    for entry in (*DEFAULT_ENTRIES, *entries):
        key, _, values_text = entry.partition("=")
        key = ".".join(normalise_name(part) for part in key.split("."))
        if key not in settings:
            raise InputError(f"--search {entry}: the recipe has no `{key}`; it has {', '.join(settings)}.")
        try:
            space[key] = _parse_distribution(key, values_text.strip(), recipe, f"--search {entry}")
        except ValueError as error:
            raise InputError(f"--search {entry}: {error}; {_SYNTAX_HINT}.") from None
    return space


def flatten_settings(recipe: Recipe) -> dict[str, Any]:
    """Return every scalar setting of `recipe`, under dotted keys such as `augmentation.scale`."""
    settings: dict[str, Any] = {}
    for key, value in recipe.model_dump().items():
        settings |= {f"{key}.{name}": item for name, item in value.items()} if isinstance(value, dict) else {key: value}
    return {key: value for key, value in settings.items() if isinstance(value, str | int | float)}


def apply_settings(recipe: Recipe, settings: Mapping[str, Any], source: str = "the recipe") -> Recipe:
    """Return `recipe` with the dotted keys of `settings` changed. An error about an invalid value names `source`."""
    changes: dict[str, Any] = {}
    for key, value in settings.items():
        *parent_keys, name = key.split(".")
        reduce(lambda section, parent_key: section.setdefault(parent_key, {}), parent_keys, changes)[name] = value
    return recipe.apply_changes(changes, source)


def contains_value(distribution: Any, value: Any) -> bool:
    """Return whether `value` is one of the choices, or within the range, of `distribution`."""
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return distribution.low <= value <= distribution.high


def suggest_value(trial: Trial, key: str, distribution: Any) -> object:
    """Return the value that the sampler proposes for the setting `key` in `trial`."""
    if isinstance(distribution, CategoricalDistribution):
        return trial.suggest_categorical(key, distribution.choices)
    suggest = trial.suggest_int if isinstance(distribution, IntDistribution) else trial.suggest_float
    return suggest(key, distribution.low, distribution.high, step=distribution.step, log=distribution.log)


def _parse_distribution(key: str, text: str, recipe: Recipe, source: str) -> BaseDistribution:
    def parse_value(value_text: str) -> Any:
        """Convert and validate a value as the recipe does."""
        normalised_text = value_text.strip().lower().replace(",", ".")
        return flatten_settings(apply_settings(recipe, {key: normalised_text}, source))[key]

    if not text:
        raise ValueError("it has no values")
    if not (match := _RANGE_PATTERN.fullmatch(text)):
        separator = ";" if ";" in text else ","
        if separator == "," and isinstance(flatten_settings(recipe)[key], float) and re.search(r"(?<![\d.])0,\d", text):
            raise ValueError("its commas could be decimal commas, so separate the choices with semicolons")
        return CategoricalDistribution([*dict.fromkeys(parse_value(part) for part in text.split(separator) if part)])
    low, high, is_log = parse_value(match[1]), parse_value(match[2]), (match[3] or "").lower() == "log"
    if isinstance(low, bool | str):
        raise ValueError(f"`{key}` is not a number, so it has no range")
    if low > high or (is_log and low <= 0):
        raise ValueError("LOW must not be above HIGH, and must be above 0 on a log scale")
    if key == "preprocessing.size":
        return IntDistribution(low, high, step=STRIDE)
    return IntDistribution(low, high, is_log) if isinstance(low, int) else FloatDistribution(low, high, is_log)
