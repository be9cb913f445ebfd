"""Videos for tests, and synthetic work scenes with all six classes of the personnel paper."""

from fractions import Fraction

import av
import cv2
import numpy as np

SCENE_SIZE = 160
# Class name (None for an unlabelled body part), box relative to the person, and RGB.
_PERSON_PARTS = (
    ("person", (0, 0, 44, 122), None),
    (None, (13, 4, 31, 26), (205, 150, 120)),
    (None, (0, 26, 44, 72), (30, 50, 130)),
    (None, (9, 72, 35, 122), (40, 40, 60)),
    ("operatingbar", (46, 4, 56, 76), (250, 130, 0)),
    ("powerchecker", (44, 40, 60, 76), (170, 0, 200)),
    ("glove", (0, 60, 15, 76), (0, 220, 60)),
    ("glove", (29, 60, 44, 76), (0, 220, 60)),
    ("badge", (0, 32, 16, 47), (240, 0, 0)),
    ("helmet", (9, 0, 35, 16), (255, 235, 0)),
)


def write_video(path, images, codec="libx264", fps=10, *, times_s=None, configure_stream=None, **container_options):
    """Encode the RGB `images`, at `times_s` if given. `configure_stream` receives the stream before encoding."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", container_options=container_options) as container:
        height, width = images[0].shape[:2]
        pixel_format = {"gif": "rgb8", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        stream = container.add_stream(codec, Fraction(fps), width=width, height=height, pix_fmt=pixel_format)
        if configure_stream:
            configure_stream(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            if times_s is not None:
                frame.pts, frame.time_base = round(times_s[index] * fps), 1 / Fraction(fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def draw_work_scene(crew, seed, x_offset=0):
    """Return an RGB image and its (name, x1, y1, x2, y2) rows. `crew` has the class names of up to two people."""
    random = np.random.default_rng(seed)
    background = random.integers(150, 200, (3, 3, 3), np.uint8)
    image = cv2.resize(background, (SCENE_SIZE, SCENE_SIZE), interpolation=cv2.INTER_CUBIC)
    rows = []
    for index, class_names in enumerate(crew):
        x, y = 10 + 76 * index + int(random.integers(6)) + x_offset, int(random.integers(14, 30))
        for name, (x1, y1, x2, y2), colour in _PERSON_PARTS:
            if name in (None, "person", *class_names):
                if colour:
                    image[y + y1 : y + y2, x + x1 : x + x2] = colour
                if name:
                    rows.append((name, x + x1, y + y1, x + x2, y + y2))
    return image, rows
