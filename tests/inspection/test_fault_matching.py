"""Which findings of a survey are merged, on drawn yards."""

from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from fault_factories import draw_view

from irinspect.inspection import fault_matching
from irinspect.inspection.fault_evidence import FrameContext, Peak, SheetLabels
from irinspect.inspection.fault_matching import cluster_peaks
from irinspect.inspection.peak_signatures import SIGNATURE_TYPE, compare_signatures, compute_signatures

ONE_SPOT, TWO_PHASES = {(0, 0): 40}, {(0, 0): 40, (70, 0): 41}


def compute_view_signatures(view):
    findings = [SimpleNamespace(x=x, y=y, delta_k=view.celsius[y, x] - 20) for x, y in view.peaks]
    return np.frombuffer(b"".join(compute_signatures(view.celsius, findings)), SIGNATURE_TYPE)


def group_views(*views, interval_s=30, gap=1, labels=None, positions=None, reviewed_ids=None):
    """Return the faults as sets of "view index/spot index"."""
    peaks = []
    for index, view in enumerate(views):
        captured_at = interval_s and datetime(2026, 5, 1) + timedelta(seconds=index * interval_s)
        frame_labels = SheetLabels.from_cells("", "", *labels[index]) if labels else SheetLabels()
        size, position = view.celsius.shape[::-1], positions and positions[index]
        frame = FrameContext(str(index), (), index * gap, size, captured_at, position, frame_labels)
        for spot_index, (x, y) in enumerate(view.peaks):
            max_c = float(view.celsius[y, x])
            peaks.append(Peak(f"{index}/{spot_index}", frame, "hot_spot", "other", max_c, max_c - 20))
    signatures = np.concatenate([compute_view_signatures(view) for view in views])
    clusters = cluster_peaks(peaks, signatures, reviewed_ids or {}, lambda file: views[int(file)].celsius)
    return [{peaks[index].finding_id for index in cluster.indices} for cluster in clusters]


@pytest.mark.parametrize("seed", range(6))
def test_signatures_recover_the_scale_at_any_resolution(seed):
    random = np.random.default_rng(seed)
    zoom, width = random.uniform(1, 3), int(random.choice([256, 384, 640]))
    views = draw_view(seed, ONE_SPOT), draw_view(seed, ONE_SPOT, zoom, width=width), draw_view(seed + 9, ONE_SPOT)
    signatures = np.concatenate([compute_view_signatures(view) for view in views])
    forward, backward, other = compare_signatures(signatures, [(0, 1), (1, 0), (0, 2)])
    assert forward.scale == pytest.approx(zoom, rel=0.16) and backward.scale == pytest.approx(1 / forward.scale)
    assert forward.score > 0.6 and other.score < 0.35


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (120, 160)])
def test_a_featureless_frame_resembles_nothing(shape):
    celsius = np.full(shape, 20, np.float32)
    celsius[-1, -1], celsius[0, 0] = np.nan, 60
    signatures = compute_view_signatures(SimpleNamespace(celsius=celsius, peaks=[(0, 0)]))
    assert compare_signatures(signatures, [(0, 0)])[0].score < 0.5


def test_a_close_up_joins_its_own_phase():
    overview, close_up = draw_view(0, TWO_PHASES), draw_view(0, TWO_PHASES, 3, (70, 0))
    assert group_views(overview, close_up) == [{"0/0"}, {"0/1", "1/0"}]


@pytest.mark.parametrize("options", [{}, {"interval_s": None, "gap": 50}])
def test_a_repeated_view_keeps_two_phases_apart(options):
    views = draw_view(1, TWO_PHASES), draw_view(1, TWO_PHASES, 1.07, (40, 30))
    assert group_views(*views, **options) == [{"0/0", "1/0"}, {"0/1", "1/1"}]


@pytest.mark.parametrize(
    ("second_view", "description"),
    [
        ({"seed": 1, "spots": {(70, 0): 40}}, "another phase is hot"),
        ({"seed": 1, "spots": {(0, 0): 60}}, "an identical bay is hotter"),
        ({"seed": 2, "spots": ONE_SPOT}, "an identical bay has another background"),
        ({"seed": 2, "spots": ONE_SPOT, "bay_seed": 5, "zoom": 2}, "other equipment is closer"),
    ],
)
def test_look_alikes_are_not_merged(second_view, description):
    views = draw_view(1, ONE_SPOT, bay_seed=7), draw_view(**{"bay_seed": 7} | second_view)
    assert len(group_views(*views)) == 2, description


@pytest.mark.parametrize(
    ("options", "expected_count"),
    [
        ({"labels": [("Q1", "A"), ("q1", "Phase a")]}, 1),
        ({"labels": [("Q1", "A"), ("Q1", "")]}, 1),
        ({"labels": [("Q1", "A"), ("Q1", "B")]}, 2),
        ({"labels": [("Q1", ""), ("Q2", "")]}, 2),
        ({"positions": [(50, 179.99995), (50.0001, -179.99995)]}, 1),
        ({"positions": [(50, 8), (50.0004, 8)]}, 2),
        ({"reviewed_ids": {"0/0": "D1", "1/0": "D2"}}, 2),
    ],
)
def test_the_sheet_gps_and_a_review_overrule_the_images(options, expected_count):
    assert len(group_views(draw_view(1, ONE_SPOT), draw_view(1, ONE_SPOT, centre=(2, 1)), **options)) == expected_count


@pytest.mark.parametrize(
    ("phases", "rise_k", "expected_count"),
    [(("L1", "l1"), 44, 1), (("L1", "L1"), 15, 2), (("ABC", "ABC"), 44, 2), (("", ""), 44, 2)],
)
def test_the_sheet_joins_views_from_different_sides(phases, rise_k, expected_count):
    views, labels = (draw_view(1, ONE_SPOT), draw_view(2, {(0, 0): rise_k})), [("Q1", phase) for phase in phases]
    assert len(group_views(*views, gap=50, labels=labels)) == expected_count


def test_an_unlabelled_view_does_not_chain_two_assets():
    views = [draw_view(1, ONE_SPOT, centre=(index, 0)) for index in range(3)]
    groups = group_views(*views, labels=[("Q1", ""), ("", ""), ("Q2", "")])
    assert len(groups) == 2 and not any({"0/0", "2/0"} <= group for group in groups)


def test_a_burst_needs_no_registration_and_its_comparisons_grow_linearly(monkeypatch):
    view = draw_view(1, ONE_SPOT)
    view.celsius[:, :180] = view.celsius[:130] = 15  # a clear sky
    pair_counts, signature = [], compute_view_signatures(view)

    def compare_and_count(signatures, pairs):
        pair_counts.append(len(pairs))
        return compare_signatures(signatures, pairs)

    monkeypatch.setattr(fault_matching, "compare_signatures", compare_and_count)
    frames = [FrameContext(str(index), (), index, (384, 288), None, None, SheetLabels()) for index in range(300)]
    peaks = [Peak(frame.file, frame, "hot_spot", "other", 60, 40) for frame in frames]
    assert len(cluster_peaks(peaks, np.repeat(signature, len(peaks)), {}, load_grid=None)) == 1
    assert pair_counts[0] <= 7 * len(peaks)
