import numpy as np

from irinspect.datasets.simulator.varied_scene import draw_varied_scene


def test_varied_scenes_are_seeded_and_have_every_class_inside_the_frame():
    scenes = [draw_varied_scene(seed, 20, (192, 144)) for seed in range(24)]
    assert np.array_equal(scenes[3].celsius, draw_varied_scene(3, 20, (192, 144)).celsius)
    assert all(np.isfinite(scene.celsius).all() for scene in scenes)
    boxes = np.concatenate([scene.boxes for scene in scenes])
    assert (boxes[:, :2] >= 0).all() and (boxes[:, 2:] <= (192, 144)).all() and (boxes[:, 2:] > boxes[:, :2]).all()
    assert set(np.concatenate([scene.classes for scene in scenes])) == {0, 1, 2, 3}
