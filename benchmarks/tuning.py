"""HCSSA against random search on the equipment model's last stage, and whether short trials rank as full runs do.

Usage: python -m benchmarks.tuning START_MODEL WORK_DIRECTORY [--pruning]. The same command resumes. The flag compares
the default study with and without pruning instead.
"""

import logging
import shutil
import statistics
import sys
from pathlib import Path

from scipy.stats import spearmanr

import irinspect
from benchmarks.harness import REPORTS_DIRECTORY, publish_table
from irinspect.detection.model_file import MODEL_NAME, ModelFile
from irinspect.training.recipe import Recipe
from irinspect.tuning.results import TrialResult

_DATA_CONFIG, _RECIPE, _TRIAL_COUNT = "data_configs/substation.yaml", "equipment", 12


def train_trial_in_full(start_model: str, trial: TrialResult, directory: Path) -> Path:
    """Train with the settings of `trial` into `directory`, unless it holds a model, and return it."""
    if not (directory / MODEL_NAME).exists():
        recipe = Recipe.load(_RECIPE, {}, trial.settings).model_dump(exclude_unset=True, exclude={"start"})
        irinspect.train(_DATA_CONFIG, directory, recipe=recipe, model=start_model)
    return directory


def publish_directory(directory: Path) -> None:
    """Copy the tables, figures and page of `directory` to the subdirectory of that name in reports/tuning."""
    ignore = shutil.ignore_patterns(".*", "*.yaml", "*.sqlite")
    shutil.copytree(directory, REPORTS_DIRECTORY / "tuning" / directory.name, ignore=ignore, dirs_exist_ok=True)


def compare_pruning(start_model: str, work_directory: Path) -> None:
    """Publish the time and the best score of the default study, with and without pruning."""
    rows = []
    for name, prune in (("pruned", True), ("unpruned", False)):
        study = irinspect.tune(_DATA_CONFIG, work_directory / name, recipe=_RECIPE, model=start_model, prune=prune)
        pruned_count = sum(trial.status == "pruned" for trial in study.trials)
        seconds = round(sum(trial.seconds for trial in study.trials))
        rows.append([name, len(study.trials), pruned_count, seconds, study.trials[0].val_map50, study.best.val_map50])
    publish_table("tuning/pruning", ("study", "trials", "pruned", "seconds", "default_map50", "best_map50"), rows)


def main(start_model: str, work_directory: Path) -> None:
    studies = {}
    for sampler in ("hcssa", "random"):
        studies[sampler] = irinspect.tune(
            _DATA_CONFIG,
            work_directory / sampler,
            recipe=_RECIPE,
            model=start_model,
            trials=_TRIAL_COUNT,
            sampler=sampler,
            prune=False,
        )
        publish_directory(work_directory / sampler)
    compared_trials = {"default": studies["hcssa"].trials[0]} | {name: study.best for name, study in studies.items()}
    # The worst and the median random trial widen the range of the rank correlation.
    ranked_trials = sorted(
        (trial for trial in studies["random"].trials if trial.val_map50), key=lambda trial: trial.val_map50 or 0
    )
    extra_trials = {f"random_{trial.trial}": trial for trial in ranked_trials[: -1 : len(ranked_trials) // 2][:2]}
    rows, model_paths = [], {}
    for name, trial in (compared_trials | extra_trials).items():
        model_paths[name] = train_trial_in_full(start_model, trial, work_directory / "full" / name)
        full_map50 = ModelFile.open(model_paths[name]).spec.provenance["validation"]["all"]["ap50"]
        rows.append([name, *trial.settings.values(), trial.val_map50, full_map50])
    columns = ("run", *compared_trials["default"].settings, "trial_val_map50", "full_val_map50")
    publish_table("tuning/ranking", columns, rows, timed=False)

    trial_s = statistics.median(trial.seconds for study in studies.values() for trial in study.trials)
    correlation = spearmanr([row[-2] for row in rows], [row[-1] for row in rows])
    summary = [round(3600 / trial_s), len(rows), round(correlation.statistic, 2), round(correlation.pvalue, 2)]
    publish_table("tuning/trials", ("trials_an_hour", "full_runs", "spearman", "p"), [summary])
    compared_paths = [model_paths[name] for name in compared_trials]
    irinspect.compare(_DATA_CONFIG, compared_paths, work_directory / "test", pictures=False)
    publish_directory(work_directory / "test")


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("irinspect").setLevel(logging.INFO)
    run_benchmark = compare_pruning if "--pruning" in sys.argv else main
    run_benchmark(sys.argv[1], Path(sys.argv[2]))
