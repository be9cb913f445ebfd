from itertools import islice

import pytest
from factories import encode_image
from webhooks import start_webhook as start_webhook

from irinspect.frames.video import read_video_frames


@pytest.fixture(scope="session")
def visitor_images(data):
    """From 72 s to 85 s: an empty room, then the fourth visitor, whose head stays inside the frame."""
    frames = read_video_frames(data / "video/one-by-one-person-detection.mp4")
    return [frame.pixels[::2, ::2].copy() for _, frame in islice(frames, 720, 850)]


@pytest.fixture
def photo_directory(visitor_images, tmp_path):
    """A directory with one photo, which has one `no_helmet` violation."""
    (directory := tmp_path / "site_photos").mkdir()
    (directory / "visitor.jpg").write_bytes(encode_image(visitor_images[90]))
    return directory
