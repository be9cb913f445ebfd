"""The events and the zones of a watch run, which a watch may be writing."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Response

from irinspect.app.responses import ViewResponse
from irinspect.app.state import ChosenDirectory, State
from irinspect.app.watch_reports import WatchReports
from irinspect.personnel.zones import Zone
from irinspect.runtime.settings import Settings
from irinspect.watching.event_filter import Decision, EventFilter

router = APIRouter(prefix="/api/watch")
_PAGE_SIZE = 200
_MAX_ID = 2**63 - 1
_EventId = Annotated[int, Query(ge=0, le=_MAX_ID)]
_Revision = Annotated[int, Body(embed=True, ge=0, le=_MAX_ID)]


class ZoneEdit(Settings):
    zones: list[Zone]
    revision: int | None


@router.get("")
def get_overview(directory: ChosenDirectory, reports: WatchReports) -> ViewResponse:
    from irinspect.watching import event_search

    overview = event_search.load_overview(directory, is_locked_by_caller=reports.locked_directory == directory)
    return ViewResponse(vars(overview) | {"report_error": reports.errors.get(directory, "")})


@router.post("/reports")
def update_reports(directory: ChosenDirectory, reports: WatchReports) -> bool:
    """Schedule a rewrite of the tables and the page if they lack a review, as they do after a killed server."""
    from irinspect.watching import reviews

    if is_stale := reviews.has_stale_reports(directory):
        reports.mark_stale(directory)
    return is_stale


@router.get("/events")
def search_events(
    directory: ChosenDirectory, event_filter: Annotated[EventFilter, Depends()], max_id: _EventId = _MAX_ID
) -> ViewResponse:
    from irinspect.watching import event_search

    return ViewResponse(event_search.search_events(directory, event_filter, _PAGE_SIZE, max_id))


@router.get("/event")
def get_event(directory: ChosenDirectory, event_id: _EventId) -> ViewResponse:
    """Return a page with the event `event_id`, whatever the list's filter is, or an empty page."""
    from irinspect.watching import event_search

    page = event_search.search_events(directory, EventFilter(), 1, event_id)
    return ViewResponse(replace(page, events=[item for item in page.events if item.event.event_id == event_id]))


@router.get("/snapshot")
def get_snapshot(directory: ChosenDirectory, event_id: _EventId) -> Response:
    from irinspect.watching import event_search

    return Response(event_search.read_snapshot(directory, event_id), media_type="image/jpeg")


@router.post("/review")
def review_event(
    directory: ChosenDirectory,
    event_id: _EventId,
    run_id: str,
    decision: Annotated[Decision, Body()],
    revision: Annotated[int | None, Body()] = None,
    *,
    state: State,
    reports: WatchReports,
) -> ViewResponse:
    from irinspect.watching import reviews

    reviews.review_event(directory, event_id, decision, state.reviewer, revision=revision, run_id=run_id)
    reports.mark_stale(directory)
    return get_event(directory, event_id)


@router.post("/review/undo")
def undo_review(
    directory: ChosenDirectory,
    event_id: _EventId,
    run_id: str,
    revision: _Revision,
    state: State,
    reports: WatchReports,
) -> ViewResponse:
    from irinspect.watching import reviews

    reviews.undo_event_review(directory, event_id, revision, state.reviewer, run_id=run_id)
    reports.mark_stale(directory)
    return get_event(directory, event_id)


@router.get("/cameras")
def list_cameras(directory: ChosenDirectory) -> ViewResponse:
    from irinspect.watching import camera_zones

    return ViewResponse(camera_zones.load_camera_zones(directory))


@router.get("/camera-image")
def get_camera_image(directory: ChosenDirectory, camera: str) -> Response:
    from irinspect.watching import camera_zones

    return Response(camera_zones.read_camera_image(directory, camera), media_type="image/jpeg")


@router.put("/zones")
def save_zones(edit: ZoneEdit, directory: ChosenDirectory, camera: str, state: State) -> ViewResponse:
    from irinspect.watching import camera_zones

    camera_zones.save_zones(directory, camera, edit.zones, state.reviewer, revision=edit.revision)
    return list_cameras(directory)


@router.post("/zones/undo")
def undo_zones(directory: ChosenDirectory, camera: str, revision: _Revision, state: State) -> ViewResponse:
    from irinspect.watching import camera_zones

    camera_zones.undo_zone_edit(directory, camera, revision, state.reviewer)
    return list_cameras(directory)


@router.get("/site-file")
def get_site_file(directory: ChosenDirectory) -> str:
    from irinspect.watching import site_export

    return site_export.format_site_file(directory)


@router.post("/site-file")
def update_site_file(directory: ChosenDirectory, camera: str) -> Path | None:
    """Write the zones of `camera` to the user's site file, and return the path of the backup if it changed."""
    from irinspect.watching import site_export

    return site_export.update_site_file(directory, camera)
