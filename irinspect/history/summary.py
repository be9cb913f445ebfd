"""Computing a `History` from the surveys, their scenes and their tracks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from irinspect.history.assessment import Assessment, assess_track
from irinspect.history.fault_ids import assign_fault_ids
from irinspect.history.frame_groups import align_frames
from irinspect.history.grid_store import GridStore
from irinspect.history.images import ImageSet, View
from irinspect.history.model import (
    Comparison,
    FaultObservation,
    History,
    MissedScene,
    SurveySummary,
    TrackedFault,
    TrendPoint,
    WarmedLocation,
)
from irinspect.history.readings import find_warmed_spots
from irinspect.history.records import FindingEntry, FrameEntry, RepairEntry, SurveyEntry
from irinspect.history.scene_index import SceneIndex
from irinspect.history.store import PinnedIds
from irinspect.history.tracking import track_faults
from irinspect.history.tracks import Track, Visit

MAX_MISSED_SCENE_IMAGE_COUNT = 120
_MIN_SEPARATION_PX = 20  # of a warmed location from a finding or a known fault


class HistoryBuilder:
    """Builds the `History` of `surveys`, which are oldest first.

    Attributes:
        images: The images that the result refers to.
    """

    def __init__(self, surveys: Sequence[SurveyEntry], scenes: SceneIndex, store: GridStore) -> None:
        self.images = ImageSet(store)
        self._surveys, self._scenes, self._store = {survey.run_id: survey for survey in surveys}, scenes, store
        self._frames = {frame.key: frame for frame in scenes.frames}
        self._assignments = dict(zip(self._frames, scenes.assignments, strict=True))
        self._latest_survey = surveys[-1]
        self._latest_ids = {survey.run_id for survey in surveys if survey.date == surveys[-1].date}
        self._tracks = track_faults(surveys, scenes, store)
        self._reviewed_assets: dict[str, set[str]] = defaultdict(set)
        for survey in surveys:
            for finding in survey.findings:
                if finding.asset:
                    self._reviewed_assets[self._assignments[finding.frame_key].scene_id].add(finding.asset)

    def build_history(self, repairs: Mapping[str, Sequence[RepairEntry]], pinned_ids: PinnedIds) -> History:
        """Return the history, given the repair marks by fault ID and the IDs that must be kept."""
        faults, warmed_locations = [], list(self._find_warmed_locations())
        for track, fault_id in assign_fault_ids(self._tracks, pinned_ids).items():
            state = assess_track(track, repairs.get(fault_id, ()), self._latest_survey)
            faults.append(fault := self._build_fault(fault_id, track, state))
            if state.warming_k is not None and fault.comparison:
                frame, (x, y, max_c, _) = track.visits[-1].frame, track.visits[-1].peak
                warmed_locations.append(
                    WarmedLocation(*frame.key, x, y, max_c, state.warming_k, fault.asset, fault_id, fault.comparison)
                )
        faults.sort(
            key=lambda f: (
                not f.is_open,
                f.status == "resolved",
                -f.severity,
                -abs(f.latest_observation.delta_k),
                f.fault_id,
            )
        )
        surveys = self._surveys.values()
        return History(
            next((survey.site for survey in reversed(surveys) if survey.site), ""),
            [SurveySummary(s.run_id, s.name, s.date, s.date_source, len(s.frames)) for s in surveys],
            faults,
            self._list_missed_scenes(faults),
            sorted(warmed_locations, key=lambda location: -location.rise_k),
            list(self._list_notes(faults)),
        )

    def get_scene_asset(self, scene_id: str) -> str | None:
        """Return the scene's latest name in a survey sheet or, if reviews gave its faults only one name, that name."""
        names = self._reviewed_assets.get(scene_id, ())
        return self._scenes.identities[scene_id].asset or (next(iter(names)) if len(names) == 1 else None)

    def _build_fault(self, fault_id: str, track: Track, state: Assessment) -> TrackedFault:
        dates = [visit.survey.date for visit in track.visits if visit.findings and visit.survey.date]
        scene_ids = [self._assignments[finding.frame_key].scene_id for finding in track.findings]
        latest, comparison, graded = track.findings[0], self._build_comparison(track), state.graded
        visits = [track.baseline, *track.visits] if track.baseline else track.visits
        return TrackedFault(
            fault_id,
            track.get_name("asset") or next(filter(None, map(self.get_scene_asset, scene_ids)), None),
            next(filter(None, (self._scenes.identities[scene_id].bay for scene_id in scene_ids)), None),
            track.get_name("phase"),
            track.get_name("part_name"),
            state.status,
            *(graded.grade, graded.grade_title, graded.severity, graded.action, graded.repair),
            min(dates, default=None),
            max(dates, default=None),
            state.due_date,
            state.reopen_count,
            state.repair,
            state.notes,
            [point for visit in visits if (point := _build_trend_point(visit))],
            [self._build_observation(finding) for visit in track.visits for finding in visit.findings],
            self._build_observation(latest),
            comparison,
            comparison.now_image_name
            if comparison
            else self.images.add_frame(self._frames[latest.frame_key], (latest.x, latest.y)),
        )

    def _build_observation(self, finding: FindingEntry) -> FaultObservation:
        time = self._frames[finding.frame_key].captured_at or self._surveys[finding.run_id].date
        return FaultObservation(
            *(finding.run_id, finding.finding_id, finding.file, finding.x, finding.y),
            *(time.isoformat() if time else None, finding.max_c, finding.delta_k, finding.grade),
        )

    def _build_comparison(self, track: Track) -> Comparison | None:
        visit = track.visits[-1]
        if len(track.visits) == 1:
            if not track.baseline or not (sighting := track.baseline.sighting):
                return None
            then, now = self._view_visit(track.baseline), self._view_finding(sighting.source)
            return self.images.add_comparison(then, now, sighting.alignment, is_inverse=True)
        if (sighting := visit.sighting) is None:
            return self.images.add_comparison(self._view_visit(track.visits[-2]), self._view_visit(visit), None)
        finding = next((finding for finding in visit.findings if finding.file == sighting.frame.file), None)
        now = self._view_finding(finding) if finding else self._view_visit(visit)
        return self.images.add_comparison(self._view_finding(sighting.source), now, sighting.alignment)

    def _view_finding(self, finding: FindingEntry) -> View:
        return self._build_view(self._frames[finding.frame_key], finding.x, finding.y, finding.max_c, finding.delta_k)

    def _view_visit(self, visit: Visit) -> View:
        return self._build_view(visit.frame, *visit.peak)

    def _build_view(self, frame: FrameEntry, x: float, y: float, max_c: float, delta_k: float) -> View:
        return View(frame, x, y, max_c, f"{self._format_frame(frame)}: {max_c:.1f} °C, {delta_k:+.1f} K")

    def _format_frame(self, frame: FrameEntry) -> str:
        return f"{self._surveys[frame.run_id].date or 'No date'}, {frame.file}"

    def _find_warmed_locations(self) -> Iterator[WarmedLocation]:
        """Compare one frame of each revisited scene with the latest earlier frame that it is linked to."""
        pairs: dict[str, tuple[FrameEntry, FrameEntry, tuple[FrameEntry, FrameEntry]]] = {}
        for frame in self._scenes.frames:
            assignment = self._assignments[frame.key]
            if frame.run_id in self._latest_ids and assignment.linked_indices:
                earlier = self._scenes.frames[max(assignment.linked_indices)]
                if self._surveys[earlier.run_id].is_before(self._surveys[frame.run_id]):
                    pairs.setdefault(assignment.scene_id, (earlier, frame, (earlier, frame)))
        alignments, known_points = align_frames(pairs.values(), self._store.align_pairs), defaultdict(list)
        for visit in (visit for track in self._tracks for visit in track.visits):
            known_points[visit.frame.key].append(visit.peak[:2] * 2)
            for finding in visit.findings:
                known_points[finding.frame_key].append(finding.extent)
        calls = [(earlier.grid_id, frame.grid_id, alignment) for (earlier, frame), alignment in alignments.items()]
        results = self._store.compute_results(find_warmed_spots, calls)
        for ((earlier, frame), alignment), spots in zip(alignments.items(), results, strict=True):
            for spot in spots:
                gaps = (
                    math.hypot(max(x1 - spot.x, spot.x - x2, 0), max(y1 - spot.y, spot.y - y2, 0))
                    for x1, y1, x2, y2 in known_points[frame.key]
                )
                if min(gaps, default=math.inf) < _MIN_SEPARATION_PX:
                    continue
                then = View(earlier, spot.earlier_x, spot.earlier_y, spot.max_c, self._format_frame(earlier))
                now = View(frame, *spot[:3], f"{self._format_frame(frame)}: {spot.max_c:.1f} °C")
                asset = self.get_scene_asset(self._assignments[frame.key].scene_id)
                yield WarmedLocation(
                    *frame.key,
                    spot.x,
                    spot.y,
                    spot.max_c,
                    spot.rise_k,
                    asset,
                    None,
                    self.images.add_comparison(then, now, alignment),
                )

    def _list_missed_scenes(self, faults: Sequence[TrackedFault]) -> list[MissedScene]:
        last_frames = {assignment.scene_id: self._frames[key] for key, assignment in self._assignments.items()}
        open_counts = Counter(
            scene_id
            for fault in faults
            if fault.status == "not_observed"
            for scene_id in {self._assignments[o.run_id, o.file].scene_id for o in fault.observations}
        )
        scenes = [
            MissedScene(scene_id, self.get_scene_asset(scene_id), *frame.key, date, open_counts[scene_id], None)
            for scene_id, frame in last_frames.items()
            if (date := self._surveys[frame.run_id].date) and frame.run_id not in self._latest_ids
        ]
        scenes.sort(key=lambda scene: (scene.open_fault_count > 0, scene.date), reverse=True)
        for index, scene in enumerate(scenes[:MAX_MISSED_SCENE_IMAGE_COUNT]):
            scenes[index] = replace(scene, image_name=self.images.add_frame(self._frames[scene.run_id, scene.file]))
        return scenes

    def _list_notes(self, faults: Sequence[TrackedFault]) -> Iterator[str]:
        if any(survey.is_synthetic for survey in self._surveys.values()):
            yield "Synthetic surveys. These scenes were drawn by a program, and show no real equipment or fault."
        for survey in self._surveys.values():
            if survey.date is None:
                yield (
                    f"The survey {survey.run_id} has no date, so it is in no trend and resolves no fault. "
                    "Add it again with --date."
                )
            if count := len({f.checksum for f in survey.frames} - {f.checksum for f in survey.frames if f.grid_id}):
                yield f"Frames without temperatures in the survey {survey.run_id}, which were not compared: {count}."
        if titles := {f"“{f.grade_title}”": None for f in faults if f.is_open and f.last_observed and not f.due_date}:
            yield f"Faults graded {' or '.join(titles)} have no due date, because the rule pack gives no due_days."


def _build_trend_point(visit: Visit) -> TrendPoint | None:
    if (date := visit.survey.date) is None:
        return None
    frame = visit.frame
    conditions = frame.load_percent, frame.load_a, frame.ambient_c
    return TrendPoint(frame.run_id, date, frame.file, *visit.peak, *conditions, bool(visit.findings))
