from benchmarks.fault_merges import score_merges


def test_pairs_are_scored_within_a_visit():
    box = {"x1": "0", "y1": "0", "x2": "10", "y2": "10"}
    labels = [box | {"id": frame_id, "fault": fault} for frame_id, fault in zip("abcdef", "111211", strict=True)]
    findings = [
        {"file": f"{frame_id}.tiff", "x": x, "y": "5", "max_c": "50", "fault_id": fault_id}
        for frame_id, x, fault_id in zip("abcdeg", ["5", "5", "10", "5", "5", "5"], "XXXXYY", strict=True)
    ]
    visits = dict(zip("abcdef", "vvvvwz", strict=True))
    assert score_merges(labels, findings, visits) == [3, 1, 1, 0.333, 2, 0.333, 4, 4]
