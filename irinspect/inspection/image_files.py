"""Names for previews and photos."""

import hashlib

from irinspect.inspection.grid_codec import hash_grid

IMAGE_DIRECTORY = "thermograms"
"""Where the page of release 0.1.0 kept its images."""


def compute_image_name(content: bytes, is_grid: bool = False) -> str:
    """Return the file name of a JPEG or an encoded grid. It depends only on the JPEG's bytes or the grid's values."""
    return f"{hash_grid(content)[:24]}.js" if is_grid else f"{hashlib.sha256(content).hexdigest()[:24]}.jpg"
