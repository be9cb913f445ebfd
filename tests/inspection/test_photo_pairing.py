import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from irinspect.detection.palettes import build_palette
from irinspect.frames.frame import Capture, Frame
from irinspect.frames.plain_image import build_frame
from irinspect.inspection.photo_pairing import Exposure, may_be_photo, pair_photos

START = datetime(2026, 5, 1, 10)


def make_exposure(file, time_s=None, camera="FLIR", size=(2048, 1536)):
    return Exposure(file, *size, camera, None if time_s is None else START + timedelta(seconds=time_s))


def make_thermogram(file, time_s=None):
    return make_exposure(file, time_s, "InfraCAM FLIR", (320, 240))


@pytest.mark.parametrize(
    ("photo", "thermogram", "is_pair"),
    [
        (("DJI_0001_W.JPG",), ("DJI_0001_T.JPG",), True),
        (("dji_0001_z.jpg",), ("DJI_0001_T.tif",), True),
        (("DJI_20260501100001_0007_V_tower 3.JPG",), ("DJI_20260501100000_0007_T_tower 3.JPG",), True),
        (("DJI_20260501110000_0007_V.JPG",), ("DJI_20260501100000_0007_T.JPG",), False),
        (("DJI_0002_W.JPG",), ("DJI_0001_T.JPG",), False),
        (("DJI_0002_W.JPG", 1), ("DJI_0001_T.JPG", 0), True),
        (("visible/DJI_0001_W.JPG", 1), ("thermal/DJI_0001_T.JPG", 0), True),
        (("flight 2/DJI_0001_W.JPG", 900), ("flight 1/DJI_0001_T.JPG", 0), False),
        (("flight 2/DJI_0001_W.JPG",), ("flight 1/DJI_0001_T.JPG",), False),
        (("FLIR0001- photo.jpg",), ("FLIR0001.jpg",), True),
        (("breaker_S.jpg",), ("breaker_T.jpg",), False),
        (("DC_0002.jpg", 2), ("IR_0001.jpg", 0), True),
        (("DC_0002.jpg", 20), ("IR_0001.jpg", 0), False),
        (("crew 2/DC_0002.jpg", 0), ("crew 1/IR_0001.jpg", 0), False),
        (("IMG_0002.jpg", 1, "Apple iPhone"), ("IR_0001.jpg", 0), False),
        (("FLIR0002.jpg", 1, "FLIR", (320, 240)), ("FLIR0001.jpg", 0), False),
    ],
)
def test_a_photo_is_paired_only_on_evidence(photo, thermogram, is_pair):
    pairs = pair_photos([make_exposure(*photo)], [make_thermogram(*thermogram)])
    assert pairs == ({photo[0]: thermogram[0]} if is_pair else {})


def test_the_wide_view_comes_first_and_a_utc_offset_is_no_obstacle():
    photos = [make_exposure(f"DJI_0001_{marker}.JPG") for marker in "SZW"]
    photos.append(make_exposure("DC_2.jpg")._replace(captured_at=START.replace(tzinfo=UTC)))
    pairs = pair_photos(photos, [make_thermogram("DJI_0001_T.JPG"), make_thermogram("IR_1.jpg", 0)])
    assert list(pairs) == ["DJI_0001_W.JPG", "DJI_0001_Z.JPG", "DJI_0001_S.JPG", "DC_2.jpg"]


@pytest.mark.parametrize("interval_s", [0, 2, 3, 60])
def test_each_photo_of_a_fast_series_gets_its_own_thermogram_in_any_order(interval_s):
    generator, indices = random.Random(interval_s), range(200)
    thermograms = [make_thermogram(f"FLIR{2 * index:04}.jpg", index * interval_s) for index in indices]
    photos = [
        make_exposure(f"FLIR{2 * index + 1:04}.jpg", index * interval_s + generator.randint(0, bool(interval_s)))
        for index in indices
        if generator.random() < 0.8
    ]
    generator.shuffle(photos)
    generator.shuffle(thermograms)
    assert pair_photos(photos, thermograms) == {p.file: f"FLIR{int(p.file[4:8]) - 1:04}.jpg" for p in photos}


def test_a_thermogram_without_temperatures_is_not_taken_for_a_photo():
    levels, capture = np.tile(np.arange(256), (200, 1)), Capture("FLIR E60", START)
    grey, iron = (build_frame(build_palette(name)[levels], "JPEG", capture) for name in ("grey", "iron"))
    assert may_be_photo("FLIR0002.jpg", grey)
    assert not any(may_be_photo(name, iron) for name in ("FLIR0002.jpg", "bushing_V.jpg"))
    assert not any(may_be_photo(name, grey) for name in ("IR_0002.jpg", "DJI_0002_T.JPG"))
    assert not may_be_photo("HM1.jpg", Frame(grey.pixels, "JPEG", note="is HIKMICRO's.", capture=capture))
