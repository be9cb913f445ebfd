"""The log of a review's decisions, which holds what is needed to undo each."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, Row, Select, exists, select

from irinspect.inspection.faults import convert_timestamp
from irinspect.inspection.review_store import ReviewRows
from irinspect.inspection.schema import decisions_table
from irinspect.runtime.errors import InputError

UNDO_ACTION = "undo"
_undo_table = decisions_table.alias("undo")
_IS_UNDONE = exists().where(_undo_table.c.undone_decision_id == decisions_table.c.decision_id).label("is_undone")


class Author(NamedTuple):
    """Who makes a decision, and its Unix time."""

    reviewer: str
    timestamp_ms: int


@dataclass(frozen=True)
class DecisionPlan:
    """A decision before it is stored.

    Attributes:
        action: The `action` of its change, or `undo`.
        description: What it does, as a sentence for the reviewer.
        before: The stored rows that it replaces.
        after: The rows that it stores.
        undone_decision_id: The decision that it undoes.
    """

    action: str
    description: str
    before: ReviewRows
    after: ReviewRows
    undone_decision_id: int | None = None


@dataclass(frozen=True)
class Decision:
    """A stored decision.

    Attributes:
        decision_id: Its position in the log.
        action: The `action` of its change, or `undo`.
        description: What it did, as a sentence for the reviewer.
        reviewer: Who made it.
        decided_at: When it was made, in local time.
        fault_ids: The faults that it changed or made, as they were called right after it.
        is_undone: Whether a later decision has undone it.
    """

    decision_id: int
    action: str
    description: str
    reviewer: str
    decided_at: datetime
    fault_ids: tuple[str, ...]
    is_undone: bool


def save_decision(connection: Connection, plan: DecisionPlan, author: Author, fault_ids: tuple[str, ...]) -> Decision:
    """Append `plan`, which `author` made and which concerns `fault_ids`, to the log. The caller commits."""
    rows = {"before": plan.before.model_dump(mode="json"), "after": plan.after.model_dump(mode="json")}
    query = decisions_table.insert().returning(decisions_table.c.decision_id)
    decision_id = connection.execute(
        query, vars(plan) | rows | author._asdict() | {"fault_ids": fault_ids}
    ).scalar_one()
    decided_at = convert_timestamp(author.timestamp_ms)
    return Decision(decision_id, plan.action, plan.description, author.reviewer, decided_at, fault_ids, False)


def load_decisions(connection: Connection, limit: int) -> list[Decision]:
    """Return the latest `limit` decisions, newest first."""
    columns = decisions_table.c["decision_id", "action", "description", "reviewer", "timestamp_ms", "fault_ids"]
    return [_convert_row(row) for row in connection.execute(_order_newest_first(select(*columns, _IS_UNDONE), limit))]


def plan_undo(connection: Connection, decision_id: int | None) -> DecisionPlan:
    """Return the inverse of the decision `decision_id` or, for None, of the latest that is not undone.

    Raises:
        InputError: There is no such decision, it is undone already, or it is itself an undo.
    """
    query = select(decisions_table).where(~_IS_UNDONE, decisions_table.c.action != UNDO_ACTION)
    if decision_id is not None:
        query = query.where(decisions_table.c.decision_id == decision_id)
    if (row := connection.execute(_order_newest_first(query, 1)).first()) is None:
        raise InputError(f"there is no decision{'' if decision_id is None else f' {decision_id}'} to undo.")
    before, after = ReviewRows.model_validate(row.after), ReviewRows.model_validate(row.before)
    return DecisionPlan(UNDO_ACTION, f"Undone: {row.description}", before, after, row.decision_id)


def _order_newest_first(query: Select, limit: int) -> Select:
    return query.order_by(decisions_table.c.decision_id.desc()).limit(limit)


def _convert_row(row: Row) -> Decision:
    decided_at, fault_ids = convert_timestamp(row.timestamp_ms), tuple(row.fault_ids)
    return Decision(row.decision_id, row.action, row.description, row.reviewer, decided_at, fault_ids, row.is_undone)
