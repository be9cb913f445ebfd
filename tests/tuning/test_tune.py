"""`tune`.

fixtures/release_0_1.tar.xz holds six simulated frames, and the directory that irinspect 0.1.0 wrote for
`tune --data set/data.yaml --trials 3 --epochs 1 --size 64 --search batch=2,4,8`.
"""

import json
import shutil
import signal
import sqlite3
import statistics
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import optuna
import pytest
import torch
from factories import hash_directory, read_table, run_cli

import irinspect
from irinspect import InputError
from irinspect.detection.model_file import ModelFile
from irinspect.training.plan import TrainingPlan
from irinspect.training.recipe import Recipe
from irinspect.training.trainer import DivergenceError
from irinspect.tuning.study import SAMPLER_FACTORIES
from irinspect.tuning.trial_budget import TrialBudget

TINY_RECIPE = {"architecture": {"width": 0.125}, "preprocessing": {"size": 64}, "batch": 4, "epochs": 2, "warmup": 0}
OPTIMAL_RATE, MAX_STABLE_RATE = 0.0005, 0.005
KILLED_WORKER_SCRIPT = """
import itertools, os, signal
import irinspect.tuning.search
from irinspect.cli import main
from irinspect.tuning.trial_budget import TrialBudget

def score_or_kill(self, plan, recipe, report_score, call_numbers=itertools.count(1)):
    print(recipe.learning_rate, flush=True)
    if next(call_numbers) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"val_map50": 0.5, "val_map50_95": 0.25}

TrialBudget.score_recipe = score_or_kill
print("imported", flush=True)
main()
"""


@pytest.fixture
def recipe_path(tmp_path):
    (path := tmp_path / "tiny.yaml").write_text(json.dumps(TINY_RECIPE))
    return path


@pytest.fixture
def empty_figures(monkeypatch):
    """Writes each figure as an empty file, because drawing takes longer than the rest of a short study."""
    monkeypatch.setattr(
        "irinspect.tuning.study_directory.save_figure", lambda directory, name, *_, **__: directory.write_text(name, "")
    )


@pytest.fixture
def scored_recipes(monkeypatch, empty_figures):
    """Replaces training with a function of the learning rate, and collects the recipes that it is called with."""
    recipes = []

    def score_recipe(self, plan, recipe, report_score):
        recipes.append(recipe)
        if recipe.learning_rate > MAX_STABLE_RATE:
            raise DivergenceError("the loss diverged")
        map50 = 0.8 - abs(recipe.learning_rate - OPTIMAL_RATE) * 100
        for percent in (33, 66) if report_score else ():
            report_score(map50 * percent / 100, percent)
        return {"val_map50": map50, "val_map50_95": map50 / 2}

    monkeypatch.setattr(TrialBudget, "score_recipe", score_recipe)
    return recipes


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_the_optimiser_trains_with_the_proposed_values(scenes, recipe_path, tmp_path, monkeypatch):
    values_by_optimiser, step = {}, torch.optim.AdamW.step

    def record_first_step(self, *args, **kwargs):
        groups = [group for group in self.param_groups if group["params"]]
        values = {group["lr"] for group in groups}, max(group["weight_decay"] for group in groups)
        values_by_optimiser.setdefault(self, values)
        return step(self, *args, **kwargs)

    monkeypatch.setattr(torch.optim.AdamW, "step", record_first_step)
    result = irinspect.tune(
        scenes, tmp_path / "out", recipe=recipe_path, trials=3, epochs=1, search=["batch=2,8"], device="cpu"
    )
    proposed_values = [({trial.settings["learning_rate"]}, trial.settings["weight_decay"]) for trial in result.trials]
    assert list(values_by_optimiser.values()) == proposed_values
    assert len({decay for _, decay in proposed_values}) == 3
    assert result.trials[0].settings == {"learning_rate": 0.002, "weight_decay": 0.05, "batch": 4}
    assert all(
        (tmp_path / "out" / name).read_bytes().startswith(b"\x89PNG") for name in ("convergence.png", "plane.png")
    )


@pytest.mark.parametrize("sampler", SAMPLER_FACTORIES)
def test_the_best_trial_becomes_a_recipe_and_a_study_resumes(scenes, recipe_path, tmp_path, scored_recipes, sampler):
    output_path = tmp_path / "100% [a]?"
    for trial_count in (6, 6, 12):  # TPE uses its model from the eleventh trial
        options = "--recipe", recipe_path, "--trials", trial_count, "--sampler", sampler, "--no-prune"
        assert run_cli("tune", "--data", scenes, "--out", output_path, *options) == 0
        distinct_settings = {(recipe.learning_rate, recipe.weight_decay) for recipe in scored_recipes}
        assert len(scored_recipes) == len(distinct_settings) == trial_count
    expected_statuses = ["failed" if recipe.learning_rate > MAX_STABLE_RATE else "ok" for recipe in scored_recipes]
    assert [row["status"] for row in read_table(output_path / "trials.csv")] == expected_statuses
    expected_recipe = min(scored_recipes, key=lambda recipe: abs(recipe.learning_rate - OPTIMAL_RATE))
    assert Recipe.load(output_path / "recipe.yaml", {}, {}) == expected_recipe
    names = {path.name for path in output_path.iterdir() if not path.name.startswith(".")}
    assert names == {"recipe.yaml", "trials.csv", "convergence.png", "plane.png", "study.sqlite"}


def test_by_default_the_surrogate_proposes_and_poor_trials_are_pruned(scenes, recipe_path, tmp_path, scored_recipes):
    for trial_count in (10, 14):
        result = irinspect.tune(scenes, tmp_path / "out", recipe=recipe_path, trials=trial_count, seed=1)
        assert len(result.trials) == len(scored_recipes) == trial_count
    study = optuna.load_study(study_name="irinspect", storage=f"sqlite:///{tmp_path}/out/study.sqlite")
    assert study.user_attrs["irinspect"]["sampler"] == "surrogate"
    completed_errors, expected_statuses = [], []
    for rate in (recipe.learning_rate for recipe in scored_recipes):
        is_poor = len(completed_errors) >= 5 and abs(rate - OPTIMAL_RATE) > statistics.median(completed_errors)
        expected_statuses.append("failed" if rate > MAX_STABLE_RATE else "pruned" if is_poor else "ok")
        if expected_statuses[-1] == "ok":
            completed_errors.append(abs(rate - OPTIMAL_RATE))
    rows = read_table(tmp_path / "out/trials.csv")
    assert [row["status"] for row in rows] == expected_statuses and "pruned" in expected_statuses
    assert all("after 33%" in row["message"] and not row["val_map50"] for row in rows if row["status"] == "pruned")
    assert result.best.settings["learning_rate"] == pytest.approx(OPTIMAL_RATE, rel=0.2)
    for options, cause in (({"prune": False}, "another pruning rule"), ({"sampler": "hcssa"}, "another sampler")):
        with pytest.raises(InputError, match=cause):
            irinspect.tune(scenes, tmp_path / "out", recipe=recipe_path, seed=1, **options)


@pytest.mark.parametrize(("sampler", "prune", "expected"), [("HCSSA", None, False), ("hcssa", True, True)])
def test_the_papers_sampler_prunes_only_on_request(
    scenes, recipe_path, tmp_path, scored_recipes, sampler, prune, expected
):
    irinspect.tune(scenes, tmp_path / "out", recipe=recipe_path, trials=1, seed=1, sampler=sampler, prune=prune)
    irinspect.tune(scenes, tmp_path / "out", recipe=recipe_path, trials=2, seed=1)
    study = optuna.load_study(study_name="irinspect", storage=f"sqlite:///{tmp_path}/out/study.sqlite")
    assert [bool(trial.intermediate_values) for trial in study.trials] == [expected] * 2


def test_intermediate_scores_leave_the_training_unchanged_and_can_stop_it(scenes, monkeypatch):
    plan = TrainingPlan.create(scenes, TINY_RECIPE | {"epochs": 1, "batch": 2}, None, {}, "cpu", None)
    score_network, weight_sums, percents = TrainingPlan.score_network, [], []

    def record_weights_and_score(self, network):
        weight_sums.append(sum(float(value.sum()) for value in network.state_dict().values()))
        return score_network(self, network)

    def prune_trial(map50, percent):
        raise optuna.TrialPruned

    monkeypatch.setattr(TrainingPlan, "score_network", record_weights_and_score)
    budget = TrialBudget(1, 1)
    budget.score_recipe(plan, plan.recipe)
    budget.score_recipe(plan, plan.recipe, lambda _, percent: percents.append(percent))
    with pytest.raises(optuna.TrialPruned):
        budget.score_recipe(plan, plan.recipe, prune_trial)
    unobserved_final, first, second, final, pruned = weight_sums
    assert percents == [33, 66]
    assert (final, pruned) == (unobserved_final, first) and len({first, second, final}) == 3


def test_train_reads_the_tuned_recipe_with_its_start(scenes, recipe_path, tmp_path, scored_recipes, monkeypatch):
    start_path = irinspect.train(scenes, tmp_path / "start", recipe=recipe_path, device="cpu")
    result = irinspect.tune(scenes, tmp_path / "tuned", model=start_path, recipe=recipe_path, trials=5, epochs=1)
    monkeypatch.chdir(scenes.parent)
    model_path = irinspect.train(scenes, tmp_path / "full", recipe=result.recipe, device="cpu")
    provenance = ModelFile.open(model_path).read_provenance()
    assert provenance["recipe"]["learning_rate"] == result.best.settings["learning_rate"]
    assert provenance["recipe"]["epochs"] == 2
    assert provenance["start_sha256"] == ModelFile.open(start_path).digest
    assert str(tmp_path) not in str(provenance)

    (swapped_path := tmp_path / "swapped.yaml").write_text(
        f"path: {scenes.parent}\ntrain: images/val\nval: images/train\nnames: [breaker, insulator]\n"
    )
    with pytest.raises(InputError, match="was trained on 8 validation images"):
        irinspect.tune(swapped_path, tmp_path / "leaked", model=start_path)


def test_the_default_start_is_the_packaged_model(scenes, tmp_path, scored_recipes):
    assert "\nstart: equipment\n" in irinspect.tune(scenes, tmp_path, trials=2).recipe.read_text()


def test_a_trial_interrupted_by_ctrl_c_is_retried_next(scenes, recipe_path, tmp_path, scored_recipes, monkeypatch):
    expected_trials = irinspect.tune(scenes, tmp_path / "uninterrupted", recipe=recipe_path, trials=12).trials
    score_recipe, interrupt_flags = TrialBudget.score_recipe, iter([True, *[False] * 7, True])

    def score_or_interrupt(*arguments):
        if next(interrupt_flags, False):
            raise KeyboardInterrupt
        return score_recipe(*arguments)

    monkeypatch.setattr(TrialBudget, "score_recipe", score_or_interrupt)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            irinspect.tune(scenes, tmp_path / "interrupted", recipe=recipe_path, trials=12)
    trials = irinspect.tune(scenes, tmp_path / "interrupted", recipe=recipe_path, trials=12).trials
    assert [trial.settings for trial in trials] == [trial.settings for trial in expected_trials]


def test_a_trial_killed_before_its_first_heartbeat_is_retried(
    scenes, recipe_path, tmp_path, scored_recipes, monkeypatch
):
    monkeypatch.setattr("irinspect.tuning.study_storage.HEARTBEAT_TIMEOUT_S", 1)
    irinspect.tune(scenes, tmp_path / "out", recipe=recipe_path, trials=1)
    optuna.load_study(study_name="irinspect", storage=f"sqlite:///{tmp_path}/out/study.sqlite").ask()
    trials = irinspect.tune(scenes, tmp_path / "out", recipe=recipe_path, trials=2).trials
    assert [trial.settings["learning_rate"] for trial in trials] == [recipe.learning_rate for recipe in scored_recipes]
    assert [trial.message for trial in trials] == ["", ""]


def test_two_workers_share_a_study_and_one_finishes_it_after_a_kill(
    scenes, recipe_path, tmp_path, scored_recipes, monkeypatch
):
    output_path, score_recipe = tmp_path / "out", TrialBudget.score_recipe
    arguments = "tune", "--data", scenes, "--recipe", recipe_path, "--out", output_path, "--trials", "9"

    def score_after_kill(*score_arguments):
        assert worker.wait(120) == -signal.SIGKILL
        return score_recipe(*score_arguments)

    monkeypatch.setattr(TrialBudget, "score_recipe", score_after_kill)
    monkeypatch.setattr("irinspect.tuning.study_storage.HEARTBEAT_TIMEOUT_S", 2)
    command = [sys.executable, "-c", KILLED_WORKER_SCRIPT, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
        assert worker.stdout.readline() == "imported\n"  # so that both workers create the study at the same time
        assert run_cli(*arguments) == 0
        *finished_rates, killed_rate = map(float, worker.stdout)
    rates, rows = [recipe.learning_rate for recipe in scored_recipes], read_table(output_path / "trials.csv")
    assert len(finished_rates) == 2 and killed_rate in rates
    assert sorted(float(row["learning_rate"]) for row in rows) == sorted({*finished_rates, *rates})
    assert len(rows) == len(finished_rates) + len(rates) == 9
    assert {row["message"] for row in rows} <= {"", "the loss diverged"}
    study = optuna.load_study(study_name="irinspect", storage=f"sqlite:///{output_path}/study.sqlite")
    assert study.best_value == max(float(row["val_map50"] or 0) for row in rows)


def test_a_worker_writes_its_results_while_another_is_in_a_trial(
    scenes, recipe_path, tmp_path, scored_recipes, monkeypatch
):
    output_path, score_recipe, row_counts = tmp_path / "out", TrialBudget.score_recipe, []

    def score_and_run_second_worker(*arguments):
        if len(scored_recipes) == 2:
            with monkeypatch.context() as patch:
                # The second worker would wait for this trial, so it reports the two that have finished.
                patch.setattr("irinspect.tuning.search.run_study", lambda study, *_: study.trials[:2])
                irinspect.tune(scenes, output_path, recipe=recipe_path, trials=2)
            row_counts.append(len(read_table(output_path / "trials.csv")))
        return score_recipe(*arguments)

    monkeypatch.setattr("irinspect.tuning.study_directory._LOCK_TIMEOUT_S", 1)
    monkeypatch.setattr(TrialBudget, "score_recipe", score_and_run_second_worker)
    irinspect.tune(scenes, output_path, recipe=recipe_path, trials=3)
    assert [*row_counts, len(read_table(output_path / "trials.csv"))] == [2, 3]


@pytest.mark.parametrize("name", ["recipe.yaml", "trials.csv", "plane.png"])
def test_a_users_file_is_refused_before_any_change(scenes, recipe_path, tmp_path, scored_recipes, name):
    (output_path := tmp_path / "out").mkdir()
    (output_path / name).write_text("the user's")
    with pytest.raises(InputError, match=f"{name}: was not written by irinspect"):
        irinspect.tune(scenes, output_path, recipe=recipe_path)
    assert not scored_recipes and [path.name for path in output_path.iterdir()] == [name]


def test_an_edited_recipe_is_refused_before_any_trial(scenes, recipe_path, tmp_path, scored_recipes):
    output_path = tmp_path / "out"
    path = irinspect.tune(scenes, output_path, recipe=recipe_path, trials=2).recipe
    path.write_text(path.read_text().replace("epochs: 2", "epochs: 300"))
    hashes = hash_directory(output_path)
    with pytest.raises(InputError, match=r"recipe\.yaml: was changed after"):
        irinspect.tune(scenes, output_path, recipe=recipe_path, trials=3)
    assert len(scored_recipes) == 2 and hash_directory(output_path) == hashes
    path.rename(output_path / "edited.yaml")
    assert len(irinspect.tune(scenes, output_path, recipe=recipe_path, trials=3).trials) == len(scored_recipes) == 3


def test_nothing_is_written_beside_the_inputs(scenes, recipe_path, tmp_path):
    for output_path in (tmp_path, scenes.parent, scenes.parent / "labels/train"):
        hashes = hash_directory(output_path)
        with pytest.raises(InputError, match="holds the inputs"):
            irinspect.tune(scenes, output_path, recipe=recipe_path)
        assert hash_directory(output_path) == hashes


@pytest.mark.parametrize("keeps_heading", [True, False])
def test_a_released_study_resumes_and_keeps_its_edited_recipe(tmp_path, scored_recipes, keeps_heading):
    shutil.unpack_archive(Path(__file__).parent / "fixtures/release_0_1.tar.xz", tmp_path)
    path = tmp_path / "tuned/recipe.yaml"
    heading, text = path.read_text().replace("epochs: 100", "epochs: 300").split("\n", 1)
    path.write_text(edited_text := f"{heading}\n{text}" if keeps_heading else text)
    for trial_count in (4, 5):
        options = {"trials": trial_count, "epochs": 1, "size": 64, "search": ["batch=2,4,8"]}
        result = irinspect.tune(tmp_path / "set/data.yaml", tmp_path / "tuned", **options)
    assert [trial.val_map50 for trial in result.trials[:3]] == [0.5634, 0.6308, 0.6082]
    # The next two proposals of that release.
    assert [recipe.learning_rate for recipe in scored_recipes] == pytest.approx([0.00135017492, 0.00098191209])
    assert [path.read_text() for path in tmp_path.glob("tuned/recipe.previous-*")] == [edited_text]
    assert path.read_text().startswith(f"{heading}\n") and "epochs: 100" in path.read_text()


def test_studies_are_not_mixed(scenes, recipe_path, tmp_path, scored_recipes):
    url = f"sqlite:///{tmp_path}/shared.db"
    irinspect.tune(scenes, tmp_path / "a", recipe=recipe_path, trials=2, storage=url)
    with pytest.raises(InputError, match="another trial length"):
        irinspect.tune(scenes, tmp_path / "b", recipe=recipe_path, storage=url, epochs=1)
    with pytest.raises(InputError, match="result of another study"):
        irinspect.tune(scenes, tmp_path / "a", recipe=recipe_path, storage=url, study="second", epochs=1)
    assert optuna.get_all_study_names(url) == ["irinspect"]
    execute_sql(tmp_path / "shared.db", """UPDATE study_user_attributes SET value_json = '{"format_version": 2}'""")
    with pytest.raises(InputError, match="newer irinspect"):
        irinspect.tune(scenes, tmp_path / "a", recipe=recipe_path, storage=url)


@pytest.mark.parametrize(
    ("directions", "trial_count", "statements", "cause"),
    [
        (["minimize"], 0, [], "has the direction minimize"),
        (["maximize", "minimize"], 0, [], "has the direction maximize, minimize"),
        (["maximize"], 1, [], "another program's trials"),
        (
            ["maximize"],
            0,
            ["UPDATE alembic_version SET version_num = 'v2.4.0.a'", "DROP TABLE trial_heartbeats"],
            "optuna storage upgrade --storage",
        ),
        (["maximize"], 0, ["UPDATE alembic_version SET version_num = 'v99.0.0.a'"], "updating optuna"),
    ],
)
@pytest.mark.parametrize("is_default_storage", [True, False])
def test_an_unusable_study_is_refused_and_left_unchanged(
    scenes, recipe_path, tmp_path, capsys, directions, trial_count, statements, cause, is_default_storage
):
    (tmp_path / "out").mkdir()
    database_path = tmp_path / ("out/study.sqlite" if is_default_storage else "shared.db")
    study = optuna.create_study(storage=f"sqlite:///{database_path}", study_name="irinspect", directions=directions)
    study.optimize(lambda trial: 0, trial_count)
    for statement in statements:
        execute_sql(database_path, statement)
    content = database_path.read_bytes()
    options = () if is_default_storage else ("--storage", f"sqlite:///{database_path}")
    assert run_cli("tune", "--data", scenes, "--recipe", recipe_path, "--out", tmp_path / "out", *options) == 2
    message = capsys.readouterr().err
    assert cause in message and "Traceback" not in message
    assert database_path.read_bytes() == content


def test_a_users_database_named_like_the_study_is_left_unchanged(scenes, recipe_path, tmp_path):
    (tmp_path / "out").mkdir()
    execute_sql(database_path := tmp_path / "out/study.sqlite", "CREATE TABLE readings (celsius)")
    for content, cause in (
        (database_path.read_bytes(), "is not an Optuna database"),
        (b"notes" * 99, "not a database"),
    ):
        database_path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            irinspect.tune(scenes, tmp_path / "out", recipe=recipe_path)
        assert database_path.read_bytes() == content


@pytest.mark.parametrize(
    "url",
    ["nosuchdriver://me:secret@/db", "nosuchdriver://me:a@b:secret/db", "nosuchdriver://me:a@secret@/db", "me:secret"],
)
def test_an_invalid_storage_url_is_refused_without_its_password(scenes, recipe_path, tmp_path, url):
    with pytest.raises(InputError, match="the --storage database") as error:
        irinspect.tune(scenes, tmp_path / "out", recipe=recipe_path, storage=url)
    assert "secret" not in str(error.value)
