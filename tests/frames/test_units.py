import numpy as np
import pytest
from factories import (
    encode_tiff,
    format_matrix,
    make_flir_jpeg,
    make_ramp,
    make_spot_grid,
    make_state_grid_jpeg,
    read_content,
)

from irinspect import read_frame
from irinspect.frames.discover import discover_files
from irinspect.frames.sibling_levels import collect_sibling_levels

MILD, COLD = make_spot_grid(18, 35, sigma_px=2), make_spot_grid(2, 20, sigma_px=2)


def to_fahrenheit(celsius):
    return celsius * 1.8 + 32


def read_run(directory, files, unit=None, **options):
    """Write `files` (name to grid, bytes or text), read them as a run does, and return each one's frame."""
    for name, content in files.items():
        if isinstance(content, np.ndarray):
            content = format_matrix(content) if name.endswith(".csv") else encode_tiff(content)
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    siblings = collect_sibling_levels(discover_files([directory]), unit)
    return {name: read_frame(directory / name, unit, siblings.get(directory / name), **options) for name in files}


def get_maxima(frames):
    return [round(float(np.nanmax(frame.celsius))) if frame.has_temperatures else None for frame in frames.values()]


@pytest.mark.parametrize(("unit", "stored"), [("k", make_ramp() + 273.15), ("°F", to_fahrenheit(make_ramp()))])
def test_another_unit_is_requested_and_then_converted(tmp_path, unit, stored):
    frame = read_content(tmp_path, encode_tiff(stored))
    assert frame.celsius is None and "--unit" in frame.note
    frame = read_content(tmp_path, encode_tiff(stored), unit=unit)
    assert np.allclose(frame.celsius, make_ramp(), atol=1e-3)
    assert not frame.unit_assumed


def test_a_stated_unit_takes_precedence(tmp_path):
    for content in (make_state_grid_jpeg(MILD), "°C\n" + format_matrix(MILD)):
        assert read_content(tmp_path, content, unit="F", file_unit="K").celsius == pytest.approx(MILD, abs=0.01)


def test_the_sheet_takes_precedence_over_flags_and_plausibility(tmp_path):
    frame = read_content(tmp_path, encode_tiff(MILD), unit="K", file_unit="F", ambient_c=18)
    assert frame.celsius == pytest.approx((MILD - 32) / 1.8, abs=0.001)
    counts = encode_tiff((MILD * 100).round().astype("int16"))
    assert read_content(tmp_path, counts, scale=0.04, file_scale=0.01, file_offset_c=0).celsius == pytest.approx(
        MILD, abs=0.01
    )


def test_a_normalised_image_is_not_a_scene_at_freezing_point(tmp_path):
    assert "0 to 1" in read_content(tmp_path, encode_tiff((MILD - MILD.min()) / np.ptp(MILD))).note


@pytest.mark.parametrize("fill", [-9999, 0, np.nan])
def test_a_border_does_not_hide_kelvin(tmp_path, fill):
    content = encode_tiff(np.pad(MILD + 273.15, 20, constant_values=fill))
    assert "kelvin" in read_content(tmp_path, content).note
    assert read_content(tmp_path, content, unit="K").valid_mask.sum() == MILD.size


@pytest.mark.parametrize("scale", [0.1, 0.01])
def test_fractions_of_a_kelvin_need_a_scale(tmp_path, scale):
    content = encode_tiff((MILD + 273.15) / scale)
    for options in ({"unit": "K"}, {"file_unit": "K"}):
        frame = read_content(tmp_path, content, **options)
        assert frame.celsius is None and "--scale" in frame.note
        assert np.ptp(frame.pixels) == pytest.approx(np.ptp(MILD) / scale, rel=0.001)
    assert read_content(tmp_path, content, scale=scale).celsius == pytest.approx(MILD, abs=0.01)


def test_the_ambient_temperature_reveals_a_cold_scene_in_fahrenheit(tmp_path):
    content = encode_tiff(to_fahrenheit(COLD))
    assert read_content(tmp_path, content).unit_assumed
    assert "ambient temperature of 3 °C" in read_content(tmp_path, content, ambient_c=3).note
    assert read_content(tmp_path, content, ambient_c=3, unit="F").celsius == pytest.approx(COLD, abs=0.01)
    assert read_content(tmp_path, encode_tiff(MILD + 35), ambient_c=45).has_temperatures


@pytest.mark.parametrize("options", [{"unit": "K"}, {"unit": "F", "ambient_c": 20}])
def test_a_flag_that_a_file_contradicts_is_ignored(tmp_path, options):
    frame = read_content(tmp_path, encode_tiff(MILD), **options)
    assert np.array_equal(frame.celsius, MILD)
    assert frame.unit_assumed and "is not applied" in frame.warnings[0]


@pytest.mark.parametrize("name", ["z.csv", "z.tif"])
@pytest.mark.parametrize(("scene", "max_c"), [(MILD, 53), (COLD, 22)])
@pytest.mark.parametrize("sibling_count", [1, 30])
def test_one_fahrenheit_file_among_celsius_files(tmp_path, name, scene, max_c, sibling_count):
    files = {f"{index}.tif": scene for index in range(sibling_count)} | {name: to_fahrenheit(scene)}
    assert get_maxima(read_run(tmp_path, files)) == [max_c] * sibling_count + [None]
    assert get_maxima(read_run(tmp_path, files, "F")) == [max_c] * (sibling_count + 1)


def test_a_warm_frame_that_would_not_fit_as_fahrenheit_stays_celsius(tmp_path):
    assert get_maxima(read_run(tmp_path, {"a.tif": MILD + 4, "b.tif": MILD + 4, "c.tif": MILD + 28})) == [57, 57, 81]


@pytest.mark.parametrize("title", ["", "°F\n"])
def test_a_flag_for_a_matrix_does_not_convert_a_warm_tiff(tmp_path, title):
    files = {"a.tif": MILD, "b.tif": MILD, "c.tif": MILD + 35, "d.csv": title + format_matrix(to_fahrenheit(MILD))}
    assert get_maxima(read_run(tmp_path, files, "F")) == [53, 53, None, 53]


def test_camera_files_reveal_a_fahrenheit_export(tmp_path):
    assert get_maxima(read_run(tmp_path, {"a.jpg": make_flir_jpeg(COLD), "b.csv": to_fahrenheit(COLD)})) == [22, None]


@pytest.mark.parametrize("title", ["", "°F\n"])
@pytest.mark.parametrize(("scene", "max_c"), [(MILD, 53), (COLD, 22)])
def test_a_flag_for_a_matrix_leaves_the_cards_tiffs_in_celsius(tmp_path, title, scene, max_c):
    files = {"card/a.tif": MILD, "card/b.tif": MILD, "export/c.csv": title + format_matrix(to_fahrenheit(scene))}
    assert get_maxima(read_run(tmp_path, files, "F")) == [53, 53, max_c]


def test_a_flag_applies_to_every_directory_of_a_cold_export(tmp_path):
    files = {"day1/a.tif": COLD, "day1/b.tif": COLD - 10, "day2/a.tif": COLD - 3, "day2/b.tif": COLD}
    frames = read_run(tmp_path, {name: to_fahrenheit(grid) for name, grid in files.items()}, "F")
    assert get_maxima(frames) == [22, 12, 19, 22]


def test_a_flag_that_may_or_may_not_apply_requests_the_unit(tmp_path):
    frames = read_run(tmp_path, {"a.tif": to_fahrenheit(COLD - 3), "b.csv": to_fahrenheit(COLD - 3)}, "F")
    assert get_maxima(frames) == [None, 19]
    assert "survey sheet" in frames["a.tif"].note


def test_real_directories_pass_as_celsius(data):
    for directory in ("substation-thermal/train/celsius", "substation-thermal/test/celsius"):
        siblings = collect_sibling_levels(discover_files([data / directory]))
        assert len(siblings) > 80
        assert [path.name for path, levels in siblings.items() if not read_frame(path, None, levels).unit_assumed] == []
