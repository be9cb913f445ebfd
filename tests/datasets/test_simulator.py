import numpy as np
import pytest
from factories import encode_image, hash_directory, read_table, run_cli

from irinspect import read_frame
from irinspect.datasets.dataset import load_dataset
from irinspect.datasets.simulator.camera import SUPERSAMPLING, Camera
from irinspect.datasets.simulator.render import render_solids
from irinspect.datasets.simulator.scene import draw_random_scene, draw_scene
from irinspect.datasets.simulator.solids import CLASS_NAMES, Solids, Surface


def render_unlit(solids, camera):
    return render_solids(np.concatenate(solids.cones), np.concatenate(solids.tiles), camera, np.zeros(3), 0)


@pytest.mark.parametrize("seed", range(20))
def test_a_box_encloses_the_projection_of_its_solid(seed):
    solids = Solids(rng := np.random.default_rng(seed))
    camera = Camera.from_target(np.array([*rng.uniform(6, 9, 2), -3]), np.zeros(3), 5, rng.normal(0, 10), (384, 288))
    angles = np.linspace(0, 2 * np.pi, 200)
    with solids.transform((0.8, -0.8, 0), *rng.uniform(0, 360, 2)), solids.label_as("arrester"):
        solids.add_lathed_body([0, 0.4, 0.8], [0.2, 0.2, 0.2], Surface(5, 0))
        rims = solids.to_world([(0.2 * np.cos(angle), 0.2 * np.sin(angle), z) for angle in angles for z in (0, 0.8)])
    with solids.transform((-0.8, 0.8, 0), *rng.uniform(0, 360, 2)), solids.label_as("breaker"):
        solids.add_block((0, 0, 0), (1, 0.6, 0.8), Surface(9, 0))
        corners = solids.to_world((np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * (1, 0.6, 0.8))
    for (box, visible_fraction), points in zip(
        render_unlit(solids, camera).boxes.values(), (rims, corners), strict=True
    ):
        pixels = camera.project_points(points)[0] / SUPERSAMPLING
        assert box == pytest.approx([*pixels.min(axis=0), *pixels.max(axis=0)], abs=1)
        assert visible_fraction > 0.9


def test_occluded_parts_are_outside_the_box():
    solids = Solids(np.random.default_rng(0))
    solids.add_block((1, 0, -1), (0.1, 3, 2), Surface(9, 0))
    for class_name, (bottom, top) in (("arrester", (-1, 1)), ("breaker", (-1.5, -1))):
        with solids.label_as(class_name):
            solids.add_lathed_body(np.linspace(bottom, top, 21), [0.2] * 21, Surface(5, 0))
    ((equipment_id, (box, visible_fraction)),) = render_unlit(
        solids, Camera.from_target(np.array([9.0, 0, 0]), np.zeros(3), 4, 0, (384, 288))
    ).boxes.items()
    assert (equipment_id, box[3], visible_fraction) == (0, pytest.approx(144, abs=1), pytest.approx(0.5, abs=0.06))


@pytest.mark.parametrize("class_name", CLASS_NAMES)
def test_a_fault_has_its_stated_size_and_changes_nothing_else(class_name):
    normal, faulty = (draw_scene(class_name, rise_k, 5, (768, 576)) for rise_k in (0, 30))
    rise = faulty.celsius - normal.celsius
    assert rise[int(faulty.fault.y), int(faulty.fault.x)] == pytest.approx(30, abs=1.5)
    assert (rise > 3).mean() < 0.005
    assert normal.fault is None and (normal.boxes == faulty.boxes).all()
    assert [CLASS_NAMES[index] for index in normal.classes] == [class_name] * 3


def test_random_scenes_are_valid_and_hold_every_class():
    scenes = [draw_random_scene(seed, 20, (160, 120)) for seed in range(80)]
    for scene in scenes:
        assert scene.celsius.shape == (120, 160) and -60 < scene.celsius.min() < scene.celsius.max() < 90
        assert ((scene.boxes >= 0) & (scene.boxes <= (160, 120, 160, 120))).all()
    assert np.bincount(np.concatenate([scene.classes[~scene.difficult] for scene in scenes])).min() > 10


def test_the_command_writes_a_deterministic_data_set(tmp_path):
    (backdrops := tmp_path / "backdrops").mkdir()
    (backdrops / "wall.png").write_bytes(
        encode_image(np.random.default_rng(0).integers(0, 255, (40, 50, 3), np.uint8), "PNG")
    )
    for name in "ab":
        assert run_cli("dataset", "simulate", "--out", tmp_path / name, "--count", 30, "--backdrops", backdrops) == 0
    assert sorted(map(str, hash_directory(tmp_path / "a").values())) == sorted(
        map(str, hash_directory(tmp_path / "b").values())
    )
    dataset = load_dataset(tmp_path / "a/data.yaml")
    assert ([len(samples) for samples in dataset.samples.values()], dataset.problems, dataset.leaks) == (
        [27, 3],
        [],
        [],
    )
    fault = max(read_table(tmp_path / "a/faults.csv"), key=lambda row: float(row["rise_k"]))
    frame = read_frame(tmp_path / "a/images" / fault["file"])
    assert "synthetic" in frame.capture.camera
    assert frame.celsius[int(float(fault["y"])), int(float(fault["x"]))] > np.quantile(frame.celsius, 0.99)


@pytest.mark.parametrize(("option", "value"), [("--width", 9), ("--count", 0), ("--seed", -1), ("--val", 1)])
def test_an_argument_out_of_range_is_named(tmp_path, capsys, option, value):
    assert run_cli("dataset", "simulate", "--out", tmp_path / "new", option, value) == 2
    assert option in capsys.readouterr().err and not (tmp_path / "new").exists()
