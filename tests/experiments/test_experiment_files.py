"""`--experiment`.

fixtures/release_0_1.tar.xz holds six simulated frames, an experiment file, and the directory that irinspect 0.1.0 wrote
for `compare --experiment experiment.yaml --out compared --no-pictures`. Its model's kernels were then set to zero with
that release, so that the archive is small.
"""

import json
import shutil
from pathlib import Path

import pytest
from factories import hash_directory, read_table, run_cli

import irinspect
from irinspect import InputError
from irinspect.detection.model_file import ModelFile, write_model_file
from irinspect.experiments.experiment_file import Experiment
from irinspect.experiments.experiment_trainer import ExperimentTrainer
from irinspect.training.checkpoint import Checkpoint
from irinspect.training.plan import TrainingPlan
from irinspect.training.recipe import merge_settings

pytestmark = pytest.mark.usefixtures("skip_rendering")
TINY_RECIPE = {"architecture": {"width": 0.125}, "preprocessing": {"size": 64}, "batch": 4, "epochs": 1}
EXPERIMENT_PATHS = sorted((Path(__file__).parents[2] / "experiments").glob("*.yaml"))


@pytest.fixture
def write_experiment(scenes, tmp_path):
    def write_file(models, **values):
        (path := tmp_path / "experiment.yaml").write_text(json.dumps({"data": str(scenes), "models": models} | values))
        return path

    return write_file


@pytest.fixture
def release_directory(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "fixtures/release_0_1.tar.xz", tmp_path)
    return tmp_path


def train_experiment(path, models_directory):
    return ExperimentTrainer(Experiment.read(path), models_directory, None).train_models("cpu")


def copy_model(source, path, **spec_changes):
    model = ModelFile.open(source)
    spec = model.spec.model_copy(update={"provenance": model.read_provenance()} | spec_changes)
    int8_graph = model.read_int8_graph() if "int8" in spec.precisions else ()
    write_model_file(path, spec, model.read_weights(), model.read_graph(), int8_graph)
    return path


def test_only_missing_models_are_trained(write_experiment, tmp_path, monkeypatch):
    monkeypatch.setattr("irinspect.experiments.latency.measure_cold_start", lambda *_: (1, 1))
    models = {"b/..": {"architecture": {"siou": False}, "augmentation": {"weather": 0.5}}, "packaged": "equipment"}
    path, output_path = write_experiment(models, recipe=TINY_RECIPE, seeds=[0, 1]), tmp_path / "out"
    trained, packaged = irinspect.compare(experiment=path, out=output_path, device="cpu")
    assert (len(trained.seed_map50s), len(packaged.seed_map50s)) == (2, 1)
    assert packaged.evaluation.compute_differences(trained.evaluation)[-1].low > 0
    mtimes = {path: path.stat().st_mtime_ns for path in sorted(output_path.glob("models/*/model.irmodel"))}
    assert (
        "For packaged, with one seed, it covers the choice of images only." in (output_path / "report.html").read_text()
    )

    # `weather` and `timing` score the same trainings, under the same names.
    options = "--experiment", path, "--trained", output_path / "models", "--device", "cpu-float32"
    (tmp_path / "scenarios.csv").write_text("image,scenario\n9,clear\n10,clear\n")
    assert run_cli("weather", *options, "--scenarios", tmp_path / "scenarios.csv", "--out", tmp_path / "weather") == 0
    assert run_cli("timing", *options, "--images", 2, "--out", tmp_path / "timing") == 0
    expected = [(row["model"], row["network"]) for row in read_table(output_path / "summary.csv")]
    assert [(row["model"], row["network"]) for row in read_table(tmp_path / "timing/models.csv")] == expected
    assert [row["model"] for row in read_table(tmp_path / "weather/map.csv")] == list(models)
    for name in ("weather", "timing"):
        assert "its interval covers the seed" in (tmp_path / name / "report.html").read_text()
        assert not (tmp_path / name / "models").exists()

    shutil.rmtree(next(iter(mtimes)).parent)
    train_experiment(path, output_path / "models")
    assert [path.stat().st_mtime_ns == mtime for path, mtime in mtimes.items()] == [False, True]
    with pytest.raises(InputError, match="another recipe"):
        irinspect.compare(experiment=path, out=output_path, epochs=2)


@pytest.mark.parametrize(
    ("models", "values", "cause"),
    [
        ({"new": {}, "typo": {"epoch": 3}}, {}, "typo: epoch: unknown key"),
        ({"a b": {}, "A-B": {}}, {}, "`a b` and `A-B` would share"),
        ({"new": {}, "dark": {"model": "equipment", "gamma": 0}}, {}, "dark: preprocessing.gamma"),
        ({"new": {"start": "absent"}}, {}, "no such model"),
        ({"new": {}}, {"format_version": 2, "future_key": 1}, "newer irinspect"),
    ],
)
def test_an_invalid_experiment_is_refused_before_any_output(write_experiment, tmp_path, models, values, cause):
    with pytest.raises(InputError, match=cause):
        irinspect.compare(experiment=write_experiment(models, **values), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_users_file_is_refused_before_any_training(write_experiment, tmp_path):
    (output_path := tmp_path / "out").mkdir()
    (output_path / "summary.csv").write_text("model,price\n")
    with pytest.raises(InputError, match=r"summary\.csv: was not written by irinspect"):
        irinspect.compare(experiment=write_experiment({"new": TINY_RECIPE}), out=output_path)
    assert [path.name for path in output_path.iterdir()] == ["summary.csv"]


def test_a_changed_start_trains_again_and_keeps_the_earlier_model(write_experiment, tmp_path):
    def train_model(**changes):
        path = write_experiment({"a": changes}, recipe=TINY_RECIPE)
        return train_experiment(path, tmp_path / "models")["a"][0]

    from_scratch = train_model()
    start_path = copy_model(from_scratch.path, tmp_path / "start.irmodel")
    start_digest, start_provenance = ModelFile.open(start_path).digest, from_scratch.read_provenance()
    from_first_start = train_model(start="start.irmodel")
    assert from_first_start.read_provenance()["start_sha256"] == start_digest

    start_path.rename(tmp_path / "moved.irmodel")
    assert train_model(start="moved.irmodel").digest == from_first_start.digest

    # Other content at the same path, with the same provenance.
    copy_model(from_first_start.path, tmp_path / "moved.irmodel", provenance=start_provenance)
    from_second_start = train_model(start="moved.irmodel")
    expected = {
        "a_seed0": from_second_start,
        "a_seed0.previous-1": from_scratch,
        "a_seed0.previous-2": from_first_start,
    }
    digests = {path.name: ModelFile.open(path).digest for path in (tmp_path / "models").iterdir()}
    assert digests == {name: model.digest for name, model in expected.items()}
    assert len(set(digests.values())) == 3

    with pytest.raises(InputError, match="is the output of this training"):
        train_model(start="models/a_seed0")


def test_an_interrupted_training_from_another_start_is_not_resumed(write_experiment, release_directory, monkeypatch):
    models_directory, save_checkpoint = release_directory / "models", Checkpoint.save

    def save_and_interrupt(*arguments):
        save_checkpoint(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_and_interrupt)
        train_experiment(write_experiment({"a": {}}, recipe=TINY_RECIPE), models_directory)
    start = "compared/models/tiny_model_seed0"
    (model,) = train_experiment(write_experiment({"a": {"start": start}}, recipe=TINY_RECIPE), models_directory)["a"]
    assert model.read_provenance()["start_sha256"] == ModelFile.open(release_directory / start).digest
    assert (models_directory / "a_seed0.previous-1/checkpoint.safetensors").is_file()


def test_a_released_experiment_keeps_its_models_and_its_report(release_directory):
    path, output_path = release_directory / "experiment.yaml", release_directory / "compared"
    (output_path / "report.html").write_text("edited by the user")
    model_hashes, released_rows = hash_directory(output_path / "models"), read_table(output_path / "summary.csv")
    for _ in range(2):
        irinspect.compare(experiment=path, out=output_path, pictures=False, device="cpu")
    assert hash_directory(output_path / "models") == model_hashes
    assert [path.read_text() for path in output_path.glob("report.previous-*")] == ["edited by the user"]
    rows = read_table(output_path / "summary.csv")
    assert [row["model"] for row in rows] == ["tiny model", "dark"]
    assert float(rows[1]["map50"]) == pytest.approx(float(released_rows[1]["map50"]), abs=0.05)


def test_a_released_experiment_trains_again_from_a_new_start_with_its_other_settings(release_directory):
    path, models_directory = release_directory / "experiment.yaml", release_directory / "compared/models"
    released = ModelFile.open(models_directory / "tiny_model_seed0")
    shutil.copy(released.path, release_directory / "start.irmodel")
    path.write_text(path.read_text().replace("tiny model: {}", "tiny model: {start: start.irmodel}"))
    (model,) = train_experiment(path, models_directory)["tiny model"]
    assert model.read_provenance()["start_sha256"] == released.digest
    assert (
        model.read_provenance()["recipe"]
        == ModelFile.open(release_directory / "start.irmodel").read_provenance()["recipe"]
    )
    assert ModelFile.open(models_directory / "tiny_model_seed0.previous-1").digest == released.digest


def test_a_finished_model_can_run_at_another_gamma(write_experiment, scenes, tmp_path):
    path = write_experiment({"stored": "equipment", "dark": {"model": "equipment", "gamma": 0.1}})
    stored, dark = irinspect.compare(experiment=path, out=tmp_path / "out", pictures=False)
    preprocessing = ModelFile.open("equipment").spec.preprocessing.model_copy(update={"gamma": 0.1})
    (expected,) = irinspect.evaluate(
        scenes, copy_model("equipment", tmp_path / "dark.irmodel", preprocessing=preprocessing)
    )
    assert dark.evaluation.values.tolist() == expected.values.tolist() != stored.evaluation.values.tolist()


@pytest.mark.parametrize("path", EXPERIMENT_PATHS, ids=lambda path: path.stem)
def test_the_models_of_each_experiment_differ_and_gradients_reach_their_weights(path, scenes):
    experiment = Experiment.read(path)
    assert experiment.config_path.is_file()
    # Without weight decay, only a gradient changes a weight.
    overrides = {"epochs": 1, "warmup": 0, "weight_decay": 0, "pretrained": False, "preprocessing": {"size": 64}}
    distinct_settings = {
        experiment.open_finished_model(name).spec.model_dump_json() for name in experiment.finished_model_paths
    }
    for name, changes in experiment.recipes.items():
        plan = TrainingPlan.create(scenes, merge_settings(experiment.recipe, changes), None, overrides, "cpu", None)
        distinct_settings.add(plan.recipe.model_dump_json())
        initial_weights, network = plan.recipe.build_network(2).state_dict(), plan.fit_network()
        kernels = {key: weight for key, weight in network.named_parameters() if weight.ndim == 4}
        assert all(weight.isfinite().all() for weight in kernels.values()), name
        changed_count = sum(not weight.equal(initial_weights[key]) for key, weight in kernels.items())
        assert changed_count > 0.7 * len(kernels), name  # a frozen stem, or a scale with no target, stays unchanged
        matches = plan.match_validation_samples(network)
        assert [class_matches.box_counts.sum() for class_matches in matches] == [6, 6], name
    assert len(distinct_settings) == len(experiment.models)
