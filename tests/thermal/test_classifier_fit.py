import math
from dataclasses import replace

import numpy as np

from benchmarks.hot_spot_classifier import fit_classifier, score_group
from benchmarks.hot_spot_examples import SUBSTATION, LabelledFrame, read_held_out_hot_spots
from irinspect.thermal.candidate_features import HOT_SPOT_FEATURE, compute_hot_spot_feature
from irinspect.thermal.findings import Observation
from irinspect.thermal.suppression import Candidate

OBSERVATION = Observation("hot_spot", 5, 5, 30, 20, 20, 20, "nearby")


def test_held_out_boxes_become_a_feature(tmp_path):
    (path := tmp_path / "fold.csv").write_text(
        "source,name,label,score,x1,y1,x2,y2\n"
        "substation,S001,hot_spot,0.25,0,0,10,10\n"
        "substation,S001,insulator,0.9,0,0,10,10\n"
        "palette,S001,hot_spot,0.8,0,0,10,10\n"
    )
    boxes = read_held_out_hot_spots([path])[SUBSTATION, "S001"]
    assert [compute_hot_spot_feature(boxes, x, 5) for x in (9, 10)] == [math.log(0.25), math.log(np.float32(0.01))]


def test_only_the_second_fit_uses_the_hot_spot_score():
    rng, frames = np.random.default_rng(0), []
    for index in range(100):
        candidates = [
            Candidate(replace(OBSERVATION, x=x), {"rise": rng.normal(), HOT_SPOT_FEATURE: math.log(score)}, is_weak)
            for x, score, is_weak in ((5, 0.5, False), (25, 0.4, True), (45, 0.01, False), (65, 0.01, True))
        ]
        frames.append(LabelledFrame(SUBSTATION, str(index % 5), str(index), candidates, [(0, 0, 9, 9), (20, 0, 29, 9)]))
    first, second = (fit_classifier(frames, has_hot_spot_class=value) for value in (False, True))
    assert HOT_SPOT_FEATURE not in first.weights and first.min_weak_feature is None
    assert score_group(frames, first)[3] > 80
    _, label_count, matched_count, unmatched_count = score_group(frames, second)
    assert (matched_count > 0.95 * label_count, unmatched_count) == (True, 0)
