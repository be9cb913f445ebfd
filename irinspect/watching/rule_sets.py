"""The rule set of each source of a watch, and the records that describe the rules."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from irinspect.detection.model_file import ModelFile
from irinspect.personnel.rules import ZONE_INTRUSION, RuleBook, RuleSet
from irinspect.runtime.errors import FileError, InputError
from irinspect.watching.records import RuleRecord
from irinspect.watching.sources import Sources

log = logging.getLogger("irinspect")


def load_rule_sets(
    rule_book_path: Path, work: str | None, model_file: ModelFile, sources: Sources
) -> dict[str | None, RuleSet]:
    """Select the rules for the sources.

    Args:
        rule_book_path: The rule book.
        work: The type of work of the sources for which the site file gives none.
        model_file: The model, whose classes decide which rules are checked.
        sources: The sources.

    Returns:
        The rule set of each camera of the site file, by name; and under None that of the other sources, if any.

    Raises:
        InputError: The book is invalid, lacks a type of work, or the model can check nothing for a source.
    """
    rule_book, class_names = RuleBook.read(rule_book_path), model_file.spec.names
    rule_sets: dict[str | None, RuleSet] = {}
    if work is not None or sources.has_unnamed_sources:
        default_rule_set = rule_book.select_rules(work, class_names)
        if sources.has_unnamed_sources:
            rule_sets[None] = default_rule_set
    for name, camera in sources.site_cameras.items():
        try:
            rule_set = rule_book.select_rules(camera.work or work, class_names)
        except InputError as error:
            raise InputError(f"camera {name} of the site file: {error}") from None
        rule_sets[name] = rule_set = replace(rule_set, zones=camera.list_zones())
        if rule_set.has_restricted_zone and ZONE_INTRUSION in rule_book.rules:
            raise FileError(rule_book_path, f"`{ZONE_INTRUSION}` is the event of a restricted zone; rename that rule.")
    records = [record for record, _ in describe_rules(rule_sets.values(), model_file)]
    for name, cause in dict.fromkeys((record.name, record.not_checked_cause) for record in records):
        if cause:
            log.warning("%s is not checked: %s.", name, cause)
    for name, warning in dict.fromkeys((record.name, record.warning) for record in records if record.warning):
        log.warning("%s: %s", name, warning)
    for rule_set in rule_sets.values():
        if not rule_set.rules:
            raise FileError(model_file.path, f"can check none of the rules of {rule_set.work} work.")
    return rule_sets


def describe_rules(rule_sets: Iterable[RuleSet], model_file: ModelFile) -> list[tuple[RuleRecord, str]]:
    """Return a record for each rule of each type of work in `rule_sets`, with its definition as JSON."""
    definitions: dict[RuleRecord, str] = {}
    for rule_set in rule_sets:
        warnings = rule_set.find_unreliable_rules(model_file.spec.recalls)
        for name, rule in rule_set.rules.items():
            record = RuleRecord(
                *(name, rule_set.work, rule.title, rule.is_crew_rule, rule.note, warnings.get(name, "")),
                evidence_class=rule_set.evidence_classes.get(name, ""),
            )
            definitions[record] = rule.model_dump_json()
        if rule_set.has_restricted_zone:
            definitions[RuleRecord(ZONE_INTRUSION, rule_set.work, "Zone intrusion", is_zone_rule=True)] = "{}"
        for name, cause in rule_set.not_checked.items():
            definitions[RuleRecord(name, rule_set.work, name, not_checked_cause=cause)] = "{}"
    return list(definitions.items())
