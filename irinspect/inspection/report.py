"""`irinspect report` for an inspection, and the form of its details."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from irinspect.batch.run_database import require_run
from irinspect.batch.runs import EXPORT_NAMES, reopen_run
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.frames.units import parse_unit
from irinspect.inspection.export.form import ReportForm as ReportForm
from irinspect.inspection.export.form import apply_form_changes, build_form, list_missing_details
from irinspect.inspection.export.letterhead import encode_logo, read_logo, resolve_letterhead
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.page import PAGE_NAME
from irinspect.inspection.reports import write_reports
from irinspect.inspection.review_files import read_directory_reviews, read_review_file
from irinspect.inspection.review_store import select_reviews_of_run
from irinspect.inspection.survey import Survey
from irinspect.runtime.errors import InputError
from irinspect.storage.database import read_database

log = logging.getLogger("irinspect")


def write_inspection_reports(
    run_directory: Path,
    review_paths: Sequence[Path] = (),
    *,
    changes: Mapping[str, Any] | None = None,
    logo_path: Path | None = None,
    not_inspected: Sequence[str] = (),
) -> list[Path]:
    """Apply reviews to an inspection, and write its tables, page, PDF, workbook and map.

    Args:
        run_directory: The run. Its review*.json files are applied too.
        review_paths: Review files from elsewhere.
        changes: New values by field of `ReportForm`. The other fields keep their stored or remembered value.
        logo_path: A PNG or JPEG; None keeps the stored one.
        not_inspected: Entries to add to the list of what was not inspected. An empty one deletes those before it.

    Returns:
        The exported files, and last the page.

    Raises:
        InputError: An argument or a review is invalid, or an edited file would be replaced. Nothing is changed.
    """
    changes = dict(changes or {})
    if unit := parse_unit(changes.pop("unit", None)):
        if unit == "K":
            raise InputError("unit (--unit) of a report must be C or F, got K.")
        changes["unit"] = unit
    logo = read_logo(logo_path) if logo_path else None
    entries = [entry for path in review_paths for entry in read_review_file(path)]
    directory_reviews = read_directory_reviews(run_directory)
    with reopen_run(run_directory, INSPECT_SCHEMA, EXPORT_NAMES) as run:
        survey = Survey.load(run.connection)
        if not_inspected:
            changes["not_inspected"] = _extend_entries(survey.details.not_inspected, not_inspected)
        apply_form_changes(survey, changes, logo)
        survey = write_reports(run, [*select_reviews_of_run(run.connection, directory_reviews), *entries])
        if missing_names := list_missing_details(survey):
            log.info(
                "The report lacks details that clients expect. You can add them with %s.", ", ".join(missing_names)
            )
    return [path for name in (*EXPORT_NAMES, PAGE_NAME) if (path := run_directory / name).exists()]


def load_report_form(run_directory: Path) -> ReportForm:
    """Return the details of the run in `run_directory`: as typed, else from the sheet, the files or the profile."""
    with _read_run(run_directory) as connection:
        return build_form(Survey.load(connection))


def load_report_logo(run_directory: Path) -> bytes:
    """Return the logo on the reports of the inspection in `run_directory`, as PNG bytes; empty if it has none."""
    with _read_run(run_directory) as connection:
        return resolve_letterhead(connection).logo


def save_report_form(run_directory: Path, form: ReportForm, logo: bytes | None = None) -> None:
    """Store the details of an inspection without writing its reports, and remember the user's own.

    Args:
        run_directory: The run.
        form: An edited result of `load_report_form`.
        logo: A PNG or JPEG; empty removes the logo, and None keeps it.

    Raises:
        InputError: A value is invalid, or the run cannot be written. Nothing is changed.
    """
    logo = logo and encode_logo(logo, "The logo")
    with reopen_run(run_directory, INSPECT_SCHEMA) as run:
        previous = build_form(survey := Survey.load(run.connection))
        apply_form_changes(survey, {name: value for name, value in form if value != getattr(previous, name)}, logo)
        run.connection.commit()


@contextmanager
def _read_run(run_directory: Path) -> Iterator[Connection]:
    require_run(run_directory, "inspect")
    with read_database(run_directory / RUN_DATABASE_NAME, INSPECT_SCHEMA.database_schema) as connection:
        yield connection


def _extend_entries(entries: Sequence[str], new_entries: Sequence[str]) -> tuple[str, ...]:
    for text in map(str.strip, new_entries):
        entries = [*entries, text] if text else []
    return tuple(dict.fromkeys(entries))
