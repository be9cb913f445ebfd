"""The rules on given registrations, and the real pairs that set them."""

import datetime as dt
from collections import Counter

import numpy as np
import pytest
import tifffile

from irinspect.history.frame_evidence import normalise_name
from irinspect.history.grid_store import Alignment, GridStore, compute_grid_id
from irinspect.history.records import FrameEntry
from irinspect.history.scene_index import SceneIndex
from irinspect.history.scene_matching import assign_scenes
from irinspect.history.schema import HISTORY_SCHEMA
from irinspect.storage.database import open_database


def make_alignment(score, agreement=0.6, overlap=1.0, structure_fraction=0.5):
    return Alignment((1, 0, 0, 0, 1, 0), round(score / agreement), agreement, overlap, structure_fraction, score // 2)


def list_shared_scenes(surveys, align_pairs, load_descriptors=lambda ids: np.ones((len(ids), 4), np.int8)):
    """Return the joined file names of each scene that has several frames."""
    index, scenes = SceneIndex(), {}
    for frames in surveys:
        descriptors = load_descriptors([frame.grid_id for frame in (*index.frames, *frames)])
        index.add_frames(frames, assign_scenes(frames, index, descriptors, align_pairs))
    for frame, assignment in zip(index.frames, index.assignments, strict=True):
        scenes.setdefault(assignment.scene_id, []).append(frame.file)
    return {" ".join(files) for files in scenes.values() if len(files) > 1}


def match_letters(surveys, alignments, **values_by_letter):
    """Each letter of `surveys` is a frame. `alignments` are by pair of letters, the earlier first."""
    frames = [
        [FrameEntry(run, name, grid_id=name, **values_by_letter.get(name, {})) for name in run] for run in surveys
    ]
    return list_shared_scenes(frames, lambda pairs, _: [alignments.get("".join(pair)) for pair in pairs])


def test_a_bay_goes_only_to_its_best_match():
    assert match_letters(["a", "xy"], {"ax": make_alignment(100), "ay": make_alignment(150)}) == {"a y"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, set()),
        ({"b": {"asset": "CB-01"}, "x": {"asset": "cb 1"}}, {"b x"}),
        ({"a": {"bay": "1"}, "x": {"bay": "2"}}, {"b x"}),
        ({"a": {"latitude": 50, "longitude": 8}, "x": {"latitude": 50.002, "longitude": 8}}, {"b x"}),
        ({"a": {"latitude": 0, "longitude": 0}, "x": {"latitude": 50, "longitude": 8}}, set()),
    ],
)
def test_identical_bays_are_told_apart_only_by_names_or_gps(values, expected):
    assert match_letters(["ab", "x"], {"ax": make_alignment(150), "bx": make_alignment(145)}, **values) == expected


def test_a_unit_against_the_sky_matches_only_if_another_scene_proves_the_site():
    alignments = {"ax": make_alignment(40, structure_fraction=0.2)}
    assert match_letters(["ab", "yx"], alignments) == set()
    assert match_letters(["ab", "yx"], alignments | {"by": make_alignment(30)}) == {"a x", "b y"}


def test_a_weak_match_needs_matches_on_both_sides_of_its_route():
    alignments = {"ax": make_alignment(90), "by": make_alignment(10), "cz": make_alignment(90)}
    assert match_letters(["abc", "xyz"], alignments) == {"a x", "b y", "c z"}
    assert match_letters(["abc", "xzy"], alignments) == {"a x", "c z"}


def test_a_slow_pan_does_not_chain_into_one_scene():
    def align_pairs(pairs, _):
        overlaps = (1 - 0.11 * abs(int(first) - int(second)) for first, second in pairs)
        return [make_alignment(300 * overlap, 0.95, overlap) if overlap > 0 else None for overlap in overlaps]

    frames = [FrameEntry("run", str(index), grid_id=str(index)) for index in range(40)]
    assert Counter(len(scene.split()) for scene in list_shared_scenes([frames], align_pairs)) == {5: 8}


def test_names_differ_by_their_letters_and_numbers_only():
    assert normalise_name(" CB-01 ") == normalise_name("cb1") != normalise_name("CB 10")
    assert normalise_name("1-11") != normalise_name("11-1")


def test_real_identical_bays_and_another_site_of_the_same_design(data, tmp_path):
    visits = ("S006 S008 S010", "S049 S052 S193", "S132 S135", "S229", "S379 S381 S382 S385 S386 S391")
    paths = {path.stem: path for path in data.glob("substation-thermal/*/celsius/S*.tiff")}
    grids = {name: tifffile.imread(paths[name]).round(1) for name in " ".join(visits).split()}
    time = dt.datetime(2019, 1, 1)
    surveys = [[FrameEntry(v, name, "", compute_grid_id(grids[name]), time) for name in v.split()] for v in visits]
    with open_database(tmp_path / "history.sqlite", HISTORY_SCHEMA) as connection:
        list((store := GridStore(connection)).save_grids(grids.values()))
        scenes = list_shared_scenes(surveys, store.align_pairs, store.load_descriptors)
    assert scenes == {"S006 S381 S382", "S008 S385 S386", "S010 S391", "S193 S229"}
