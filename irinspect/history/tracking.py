"""Following faults from survey to survey. A wrong match hides a fault, so doubt starts a new track."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from irinspect.history.frame_evidence import have_different_names, normalise_name
from irinspect.history.frame_groups import align_frames
from irinspect.history.grid_store import GridStore
from irinspect.history.readings import read_spot
from irinspect.history.records import FindingEntry, FrameEntry, FrameKey, SurveyEntry
from irinspect.history.scene_index import SceneIndex
from irinspect.history.tracks import Sighting, Track, Visit, get_spot
from irinspect.thermal.registration import MIN_SCORE

_MAX_SOURCES_PER_FRAME = 2  # findings of one track that are looked for in one frame
_MAX_FRAMES_PER_TRACK = 8  # in one survey, not counting those with findings; a video has thousands in one scene
_MIN_PLAUSIBLE_DELTA_K = -6.0
_MIN_SCALE = 0.5  # a more distant view averages a hot spot away


def track_faults(surveys: Sequence[SurveyEntry], scenes: SceneIndex, store: GridStore) -> list[Track]:
    """Return the faults of `surveys`, which are oldest first, in the order of their first findings."""
    tracker = _Tracker(scenes, store)
    for survey in surveys:
        tracker.add_survey(survey)
    return tracker.tracks


class _Tracker:
    def __init__(self, scenes: SceneIndex, store: GridStore) -> None:
        self.scenes, self.store = scenes, store
        self.frames = {frame.key: frame for frame in scenes.frames}
        self.assignments = dict(zip(self.frames, scenes.assignments, strict=True))
        self.surveys: dict[str, SurveyEntry] = {}
        self.tracks: list[Track] = []
        self.findings_by_scene: dict[str, dict[Track, list[FindingEntry]]] = defaultdict(dict)
        self.findings_by_frame: dict[FrameKey, list[tuple[Track, FindingEntry]]] = defaultdict(list)

    def add_survey(self, survey: SurveyEntry) -> None:
        """Extend the tracks with `survey`, and start one for each of its other faults."""
        self.surveys[survey.run_id] = survey
        faults: dict[str, list[FindingEntry]] = defaultdict(list)
        for finding in survey.findings:
            faults[finding.survey_fault_id].append(finding)
        sightings = self._find_sightings(survey)
        visits = self._match_by_position(survey, faults, sightings)
        for track, track_sightings in sightings.items():
            usable = list(filter(_is_clear, track_sightings))
            if usable and track not in visits:
                sighting = max(usable, key=lambda s: abs(s.reading.delta_k))
                visits[track] = Visit(survey, sighting.frame, [], sighting)
        visits |= self._match_by_name(survey, faults, (track for track in self.tracks if track not in visits))
        new_visits = {Track(): self._build_visit(survey, findings) for findings in faults.values()}
        self.tracks += new_visits
        for track, visit in (visits | new_visits).items():
            track.visits.append(visit)
            for finding in reversed(visit.findings):
                scene_id = self.assignments[finding.frame_key].scene_id
                self.findings_by_scene[scene_id].setdefault(track, []).insert(0, finding)
                self.findings_by_frame[finding.frame_key].append((track, finding))
        self._find_baselines(new_visits)

    def _find_sightings(self, survey: SurveyEntry) -> dict[Track, list[Sighting]]:
        """Look for each known fault in the frames that share a scene with one of its findings, or overlap one."""
        requests, frame_counts = [], defaultdict[Track, int](int)
        files_with_findings = {finding.file for finding in survey.findings}
        for frame in survey.frames:
            if (assignment := self.assignments.get(frame.key)) is None:
                continue
            sources = {
                track: findings[:_MAX_SOURCES_PER_FRAME]
                for track, findings in self.findings_by_scene[assignment.scene_id].items()
            }
            for index in assignment.linked_indices:
                for track, finding in self.findings_by_frame[self.scenes.frames[index].key]:
                    sources.setdefault(track, [finding])
            for track, findings in sources.items():
                frame_counts[track] += frame.file not in files_with_findings
                if frame.file in files_with_findings or frame_counts[track] <= _MAX_FRAMES_PER_TRACK:
                    requests += [(track, finding, frame) for finding in findings]
        return self._read_locations(requests)

    def _find_baselines(self, tracks: Iterable[Track]) -> None:
        requests = [
            (track, finding, self.scenes.frames[max(linked_indices)])
            for track in tracks
            for finding in islice(track.findings, _MAX_SOURCES_PER_FRAME)
            if (linked_indices := self.assignments[finding.frame_key].linked_indices)
        ]
        for track, sightings in self._read_locations(requests).items():
            if sighting := next(filter(_is_clear, sightings), None):
                track.baseline = Visit(self.surveys[sighting.frame.run_id], sighting.frame, [], sighting)

    def _read_locations(
        self, requests: Sequence[tuple[Track, FindingEntry, FrameEntry]]
    ) -> dict[Track, list[Sighting]]:
        pairs = ((self.frames[finding.frame_key], frame, (track, finding, frame)) for track, finding, frame in requests)
        alignments = align_frames(pairs, self.store.align_pairs)
        alignments = {request: alignment for request, alignment in alignments.items() if alignment.score >= MIN_SCORE}
        calls = [
            (self.frames[finding.frame_key].grid_id, frame.grid_id, alignment, get_spot(finding))
            for (_, finding, frame), alignment in alignments.items()
        ]
        sightings = defaultdict(list)
        for ((track, finding, frame), alignment), reading in zip(
            alignments.items(), self.store.compute_results(read_spot, calls), strict=True
        ):
            if reading:
                sightings[track].append(Sighting(finding, frame, alignment, reading))
        return sightings

    def _match_by_position(
        self, survey: SurveyEntry, faults: dict[str, list[FindingEntry]], sightings: dict[Track, list[Sighting]]
    ) -> dict[Track, Visit]:
        """Give each fault to the track that maps nearest to it, and remove it from `faults`."""
        findings_by_file = defaultdict(list)
        for finding in survey.findings:
            findings_by_file[finding.file].append(finding)
        candidates = [
            (distance, track, finding, sighting)
            for track, track_sightings in sightings.items()
            for sighting in track_sightings
            for finding in findings_by_file[sighting.frame.file]
            if (distance := _measure_distance(sighting, finding)) is not None
            and not have_different_names(track.get_name("phase"), finding.phase)
        ]
        ranks, visits = {finding: rank for rank, finding in enumerate(survey.findings)}, dict[Track, Visit]()
        for _, track, finding, sighting in sorted(candidates, key=lambda candidate: candidate[0]):
            visit, findings = visits.get(track), faults.get(finding.survey_fault_id)
            if findings is None or (visit and not _can_join(visit.findings, findings)):
                continue
            findings = sorted(
                faults.pop(finding.survey_fault_id) + (visit.findings if visit else []), key=ranks.__getitem__
            )
            visits[track] = self._build_visit(survey, findings)
            is_representative = sighting.frame.file == findings[0].file
            visits[track].sighting = visit.sighting if visit and not is_representative else sighting
        return visits

    def _match_by_name(
        self, survey: SurveyEntry, faults: dict[str, list[FindingEntry]], tracks: Iterable[Track]
    ) -> dict[Track, Visit]:
        """Match faults in different scenes whose asset, phase and part are unique on both sides."""
        named_tracks, named_faults = defaultdict(list), defaultdict(list)
        for track in tracks:
            named_tracks[self._get_full_name(track.findings[0])].append(track)
        for fault_id, findings in faults.items():
            named_faults[self._get_full_name(findings[0])].append(fault_id)
        return {
            named_tracks[name][0]: self._build_visit(survey, faults.pop(fault_ids[0]))
            for name, fault_ids in named_faults.items()
            if name
            and len(fault_ids) == len(named_tracks[name]) == 1
            and self._list_scenes(faults[fault_ids[0]]).isdisjoint(self._list_scenes(named_tracks[name][0].findings))
        }

    def _list_scenes(self, findings: Iterable[FindingEntry]) -> set[str]:
        return {self.assignments[finding.frame_key].scene_id for finding in findings}

    def _get_full_name(self, finding: FindingEntry) -> tuple[str | bool, ...] | None:
        names = map(
            normalise_name, (finding.asset, finding.phase, finding.part_name, self.frames[finding.frame_key].bay)
        )
        return (*names, finding.is_voltage_heated) if finding.asset and finding.phase else None

    def _build_visit(self, survey: SurveyEntry, findings: list[FindingEntry]) -> Visit:
        return Visit(survey, self.frames[findings[0].frame_key], findings)


def _is_clear(sighting: Sighting) -> bool:
    """A reading far below its reference is of the sky, or of something in front of the location."""
    reading = sighting.reading
    is_plausible = sighting.source.delta_k < 0 or reading.delta_k >= _MIN_PLAUSIBLE_DELTA_K
    return reading.is_located and reading.scale >= _MIN_SCALE and is_plausible


def _measure_distance(sighting: Sighting, finding: FindingEntry) -> float | None:
    """Return the distance of `finding` from the sighted location in tolerances, or None if it is another spot.

    The peak of a large warm part moves within it, so a location that is still warm may lie anywhere in its extent.
    """
    reading, (x1, y1, x2, y2) = sighting.reading, finding.extent
    distance = math.dist((reading.x, reading.y), (finding.x, finding.y)) / reading.tolerance_px
    is_in_extent = x1 <= reading.peak_x < x2 and y1 <= reading.peak_y < y2
    is_warm = reading.max_c >= finding.max_c - finding.delta_k / 2
    return distance if distance <= 1 or (is_in_extent and is_warm) else None


def _can_join(findings: list[FindingEntry], others: list[FindingEntry]) -> bool:
    """Two faults of a survey can be views of one track, unless they share a frame or a reviewer keeps them apart."""
    is_reviewed = any(finding.is_grouped_by_review for finding in (*findings, *others))
    return not is_reviewed and {finding.file for finding in findings}.isdisjoint(other.file for other in others)
