import math

import cv2
import numpy as np
import pytest

from irinspect.datasets.simulator.scene import draw_random_scene
from irinspect.thermal.registration import FrameFeatures, extract_features, match_points, register_frames
from irinspect.thermal.registration_shortlist import find_nearest_frames, shortlist_pairs


@pytest.fixture(scope="module")
def grid():
    return draw_random_scene(3).celsius


@pytest.fixture(scope="module")
def features(grid):
    return extract_features(grid)


@pytest.fixture(scope="module")
def other_features():
    return extract_features(draw_random_scene(8).celsius)


@pytest.mark.parametrize("seed", range(4))
def test_points_follow_a_random_change_of_view_resolution_and_contrast(grid, features, seed):
    rng, resolution = np.random.default_rng(seed), (0.5, 1, 1, 2)[seed]
    matrix = cv2.getRotationMatrix2D((192, 144), rng.uniform(-10, 10), rng.uniform(0.8, 1.6))
    matrix[:, 2] += rng.uniform(-30, 30, 2)
    matrix *= resolution
    size = round(384 * resolution), round(288 * resolution)
    revisit = 0.6 * cv2.warpAffine(grid, matrix, size, borderValue=math.nan) + 9
    registration = register_frames(features, extract_features(revisit))
    for point in rng.uniform((150, 110), (230, 180), (5, 2)):
        expected = matrix @ (*point, 1)
        assert math.dist(registration.map_point(*point), expected) < 3 * resolution
        assert math.dist(registration.invert().map_point(*expected), point) < 3


def test_different_locations_do_not_register(features, other_features):
    assert register_frames(features, other_features) is None


@pytest.mark.parametrize("values", [np.full((288, 384), 20.0), np.full((60, 80), np.nan), np.eye(1), np.eye(2, 900)])
def test_a_grid_without_structure_registers_with_nothing(features, values):
    empty_features = FrameFeatures.from_bytes(extract_features(values).to_bytes())
    assert register_frames(empty_features, features) is None
    assert shortlist_pairs([empty_features, features], 3) == [(0, 1)]


def test_a_hidden_or_absent_point_is_not_located(grid, features):
    revisit = grid[:, 80:].copy()
    revisit[100:190, 70:160] = grid.max()
    registration = register_frames(features, extract_features(revisit))
    x, y, _ = max(features.keypoints.tolist(), key=lambda point: point[2] * (195 < point[0] < 260)) * np.array(4 / 3)
    assert registration.locate_point(x, y).is_located
    assert not registration.locate_point(195, 145).is_located
    assert not registration.locate_point(40, 145).is_located


def test_ambiguous_and_distant_peaks_stay_unmatched(features):
    registration = register_frames(features, FrameFeatures.from_bytes(features.to_bytes()))
    source_points = [(100, 100), (200, 150), (300, 200)]
    assert match_points(registration, source_points, [(197, 150), (203, 150), (101, 102), (300, 230)]) == [(0, 2)]


def test_the_shortlist_is_exact_across_blocks():
    vectors = np.random.default_rng(0).integers(-100, 100, (2500, 16)).astype(np.int8)
    similarities = vectors[:1100].astype(int) @ vectors.T.astype(int)
    indices = find_nearest_frames(vectors[:1100], vectors, 4)
    assert np.array_equal(np.take_along_axis(similarities, indices, 1), np.sort(similarities)[:, :-5:-1])
