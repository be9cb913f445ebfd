"""Recipes, the ultralytics trainer adapter, distillation and quantisation.

The command modules (`train`, `distil`, `quantise`) can be imported without the `train` extra; the others cannot.
"""

from irinspect.runtime.extras import has_extra

if has_extra("train"):
    import irinspect.networks  # noqa: F401 (configures ultralytics before any module here imports it)
