"""From detections to verdicts and violations. Pure functions of frames and their detections."""
