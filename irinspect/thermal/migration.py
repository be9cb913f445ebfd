"""Typed findings from the JSON rows of run database version 2, which stored qualifiers and reasons as text."""

from collections.abc import Mapping
from typing import Any

from irinspect.thermal.conditions import Conditions
from irinspect.thermal.findings import Finding, apply_rule_pack
from irinspect.thermal.grading import QUANTITY_NAMES, RulePack
from irinspect.thermal.qualifiers import CELL_DELIMITER, Qualifier


def migrate_qualifiers(text: str) -> tuple[Qualifier, ...]:
    """Return the qualifiers that version 2 stored as `text`, for a frame or a finding."""
    return tuple(Qualifier(name) for name in text.split(CELL_DELIMITER) if name)


def migrate_finding(row: Mapping[str, Any], pack: RulePack, conditions: Conditions) -> Finding:
    """Convert a stored finding. Its numbers, grade and action are kept; its `Reason` is derived again.

    Args:
        row: The finding as version 2 stored it.
        pack: The run's rule pack.
        conditions: The stored conditions of the finding's frame.

    Returns:
        A finding whose `to_row()` has every cell of `row`.
    """
    quantities = {name: row[name] for name in QUANTITY_NAMES}
    _, reason = apply_rule_pack(quantities, row["basis"], row["part"], pack, conditions)
    return Finding.from_dict({**row, "qualifiers": migrate_qualifiers(row["qualifiers"]), "reason": reason})
