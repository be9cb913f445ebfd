"""The faults of an inspection, and the decisions on them."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from irinspect.app.responses import ViewResponse
from irinspect.app.state import Review, State
from irinspect.app.views import build_overview
from irinspect.inspection.review_changes import Change

router = APIRouter(prefix="/api/review", max_body_size=4 << 20)
_Revision = Annotated[str, Body()]


@router.get("")
def get_overview(review: Review, known_revision: str | None = None) -> ViewResponse:
    """Return the overview, or null if the run is still at `known_revision`."""
    review_state = review.get_state()
    return ViewResponse(None if review_state.revision == known_revision else build_overview(review_state))


@router.post("/changes")
def apply_change(change: Annotated[Change, Body()], revision: _Revision, review: Review, state: State) -> ViewResponse:
    """Store `change`, and return its decision with the new overview. The status is 409 if `revision` is outdated."""
    decision = review.apply_change(change, reviewer=state.reviewer, revision=revision)
    return ViewResponse({"decision": decision, "overview": build_overview(review.get_state())})


@router.post("/undo")
def undo_decision(
    revision: _Revision, review: Review, state: State, decision_id: Annotated[int | None, Body(ge=0, lt=2**63)] = None
) -> ViewResponse:
    """Undo the decision `decision_id`, by default the latest. The result is as for `apply_change`."""
    decision = review.undo_decision(reviewer=state.reviewer, revision=revision, decision_id=decision_id)
    return ViewResponse({"decision": decision, "overview": build_overview(review.get_state())})


@router.get("/decisions")
def list_decisions(review: Review, limit: Annotated[int, Query(ge=1, lt=2**63)] = 100) -> ViewResponse:
    return ViewResponse(review.list_decisions(limit))
