"""Compares DINOv2's features with those of `irinspect.thermal`, for shortlisting and for matching revisits.

    python -m benchmarks.revisit_features

It uses the frames of the visits that revisits.csv refers to, and downloads the model from Hugging Face.
"""

import csv
from collections.abc import Callable

import cv2
import numpy as np
import tifffile
import timm
import torch
from numpy.typing import NDArray

from benchmarks.harness import get_data_path, publish_table
from irinspect.detection.preprocess import apply_window
from irinspect.thermal.registration import register_frames
from irinspect.thermal.registration_features import compute_global_descriptor, extract_features

_MODEL_NAME = "vit_small_patch14_dinov2.lvd142m"
_ROW_COUNT, _COLUMN_COUNT, _PATCH_SIDE_PX = 16, 22, 14
_SHORTLIST_LENGTH = 6
_COLUMNS = ("features", "view", "revisits", "in_shortlist", "best_match", "frames")


def extract_tokens(model: torch.nn.Module, celsius: NDArray) -> NDArray:
    """Return the unit class token, and then the patch tokens, of the equipment model's grey channel."""
    grey = cv2.createCLAHE(4, (4, 4)).apply(apply_window(celsius, (0.005, 0.999)))
    grey = cv2.resize(grey, (_COLUMN_COUNT * _PATCH_SIDE_PX, _ROW_COUNT * _PATCH_SIDE_PX), interpolation=cv2.INTER_AREA)
    with torch.inference_mode():
        tokens = model.forward_features(((torch.from_numpy(grey) / 255 - 0.45) / 0.225).expand(1, 3, -1, -1))[0]  # type: ignore[operator]
    return torch.nn.functional.normalize(tokens, dim=1).numpy()


def count_patch_inliers(first: NDArray, second: NDArray) -> float:
    """Return the number of mutually nearest patches that one affine transform explains."""
    similarities = first[1:] @ second[1:].T
    columns = similarities.argmax(axis=1)
    rows = np.flatnonzero(similarities.argmax(axis=0)[columns] == np.arange(len(columns)))
    points = [
        np.column_stack(np.divmod(indices, _COLUMN_COUNT)).astype(np.float32) for indices in (rows, columns[rows])
    ]
    return float(cv2.estimateAffine2D(points[0], points[1], ransacReprojThreshold=1.5)[1].sum()) if len(rows) > 3 else 0


def main() -> None:
    directory, frames = get_data_path("substation-thermal"), dict[str, tuple[str, str]]()
    for split in ("train", "test"):
        with (directory / split / "frames.csv").open(encoding="utf-8") as stream:
            frames |= {row["id"]: (split, row["visit"]) for row in csv.DictReader(stream)}
    with (directory / "revisits.csv").open(encoding="utf-8") as stream:
        revisits = list(csv.DictReader(stream))
    visits = {frames[row[column]][1] for row in revisits for column in ("id_a", "id_b")}
    grids = {
        i: tifffile.imread(directory / s / "celsius" / f"{i}.tiff")
        for i, (s, visit) in frames.items()
        if visit in visits
    }
    model = timm.create_model(_MODEL_NAME, pretrained=True, dynamic_img_size=True).eval()
    tokens = {frame_id: extract_tokens(model, grid) for frame_id, grid in grids.items()}
    features = {frame_id: extract_features(grid) for frame_id, grid in grids.items()}

    def score_registration(first: str, second: str) -> float:
        return registration.score if (registration := register_frames(features[first], features[second], 4)) else 0

    methods: dict[str, tuple[dict[str, NDArray], Callable[[str, str], float]]] = {
        "RootSIFT": ({i: compute_global_descriptor(f).astype(float) for i, f in features.items()}, score_registration),
        "DINOv2": ({i: t[0] for i, t in tokens.items()}, lambda a, b: count_patch_inliers(tokens[a], tokens[b])),
    }
    rows = []
    for name, (descriptors, score_pair) in methods.items():
        for view in ("similar", "different"):
            pairs, shortlisted_count, best_count = [(r["id_a"], r["id_b"]) for r in revisits if r["view"] == view], 0, 0
            for earlier, later in pairs:
                similarities = {i: d @ descriptors[later] for i, d in descriptors.items() if frames[i] != frames[later]}
                shortlist = sorted(similarities, key=similarities.__getitem__)[-_SHORTLIST_LENGTH:]
                scores = {frame_id: score_pair(frame_id, later) for frame_id in shortlist}
                shortlisted_count += earlier in shortlist
                best_count += scores.pop(earlier, 0) > max(scores.values())
            rows.append([name, view, len(pairs), shortlisted_count, best_count, len(grids)])
    publish_table("history/features", _COLUMNS, rows, timed=False)


if __name__ == "__main__":
    main()
