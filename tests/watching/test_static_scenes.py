import math

import numpy as np

from irinspect import Frame
from irinspect.watching.static_scenes import group_static_frames

BLACK_FRAME = Frame(np.zeros((60, 80, 3), np.uint8))


def test_only_unchanged_frames_are_grouped():
    images = np.random.default_rng(0).normal(120, 4, (16, 540, 960, 3)).astype(np.uint8)
    images[10:, 300:330, 500:510] = 60  # a distant person appears inside a group, and then stands still
    groups = group_static_frames((index / 10, Frame(image)) for index, image in enumerate(images))
    assert [(group.frames[0][0], len(group.frames)) for group in groups] == [
        (0, 4),
        (0.4, 4),
        (0.8, 2),
        (1, 4),
        (1.4, 2),
    ]


def test_frame_interval_is_that_of_the_nearer_neighbour():
    def get_intervals(times_s):
        return [group.frame_interval_s for group in group_static_frames((time_s, BLACK_FRAME) for time_s in times_s)]

    assert get_intervals([0, 4, 8]) == [4, 4, 4]
    assert get_intervals([0, 0.25, 60, 60.25, 120]) == [0.25, 0.25, 59.75]
    assert get_intervals([0]) == [math.inf]
