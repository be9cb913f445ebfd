"""Small surveys, runs and review files for the tests of `inspect`, `detect` and `report`."""

import json
import shutil
import zlib
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import tifffile
from factories import hash_directory, run_cli

from irinspect.datasets.simulator.scene import draw_scene, write_scene

VERSION2_FIXTURES = Path(__file__).parent / "fixtures/run_version2"
_draw_cached_scene = cache(draw_scene)


def write_card(directory, rises_k, first_seed=0):
    """Write a simulated insulator scene for each name in `rises_k`, with one clamp heated by that many kelvin."""
    for seed, (name, rise_k) in enumerate(rises_k.items(), first_seed):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        write_scene(directory / name, _draw_cached_scene("insulator", rise_k, seed))
    return directory


def write_spots(path, spots_c, background_c=20):
    """Write a flat 160x120 grid with a Gaussian spot for each (x, y) in `spots_c`, whose peak has that temperature."""
    ys, xs = np.mgrid[:120, :160]
    celsius = np.full((120, 160), background_c, np.float32)
    for (x, y), peak_c in spots_c.items():
        celsius += (peak_c - background_c) * np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / 18)
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, celsius)
    return path


def write_sunlit_scene(path):
    """Write steel under a cold sky, with one sunlit edge that is a candidate and a warm wall that is none."""
    celsius = np.full((288, 384), -15, np.float32)
    celsius[100:], celsius[270:], celsius[150:153, 100:114] = 20, 28, 30
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).normal(0, 0.05, celsius.shape).astype(np.float32)
    tifffile.imwrite(path, cv2.GaussianBlur(celsius, (0, 0), 0.8) + noise)
    return path


def make_version1_entry(input_directory, row, **values):
    """Return the entry that the page of release bb854d0 saved for the findings.csv `row`."""
    crc32 = zlib.crc32((input_directory / row["file"]).read_bytes())
    location = {
        "file": row["file"],
        "mark": f"{crc32:08x}",
        "kind": row["kind"],
        "x": int(row["x"]),
        "y": int(row["y"]),
    }
    return location | {"seen_c": float(row["max_c"]), "at": 1_799_000_000_000} | values


def write_review(path, *entries):
    path.write_text(json.dumps({"format_version": 1, "entries": entries}))
    return path


def copy_writable(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for path in (target, *target.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    return target


def assert_refused(directory, capsys, expected_message, *arguments):
    """Assert that the command exits with status 2 and `expected_message`, and changes nothing under `directory`."""
    checksums = hash_directory(directory)
    capsys.readouterr()
    assert run_cli(*arguments) == 2
    assert expected_message in capsys.readouterr().err.replace(str(directory), "")
    assert hash_directory(directory) == checksums
