"""Build the codebook of `irinspect.thermal.registration_features` from simulated frames.

    python -m benchmarks.registration_codebook

Histories store features that depend on it, so a new codebook needs a migration of `history.sqlite`.
"""

import numpy as np
from scipy.cluster.vq import kmeans2

from irinspect.datasets.simulator.scene import draw_random_scene
from irinspect.thermal.registration_features import (
    CODEBOOK_PATH,
    DESCRIPTOR_LENGTH,
    WORD_COUNT,
    WORD_LENGTH,
    compute_root_sift,
    normalise_contrast,
)

_FRAME_COUNT = 120


def main() -> None:
    """Write the codebook into the package."""
    images = (normalise_contrast(draw_random_scene(seed).celsius)[0] for seed in range(_FRAME_COUNT))
    vectors = np.vstack([compute_root_sift(image)[1] for image in images])
    mean, axes = vectors.mean(axis=0), np.linalg.eigh(np.cov(vectors.T))[1][:, ::-1][:, :DESCRIPTOR_LENGTH]
    words = kmeans2((vectors - mean) @ axes[:, :WORD_LENGTH], WORD_COUNT, iter=15, minit="points", rng=0)[0]
    np.savez(CODEBOOK_PATH, mean=mean.astype(np.float16), axes=axes.astype(np.float16), words=words.astype(np.float16))
    print(f"{CODEBOOK_PATH}: {len(vectors)} descriptors")


if __name__ == "__main__":
    main()
