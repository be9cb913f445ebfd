"""Writing everything that is generated from an inspection's database."""

import logging
from collections.abc import Iterable

from sqlalchemy import Connection

from irinspect.batch.runs import Run
from irinspect.inspection.export.letterhead import load_letterhead
from irinspect.inspection.page import write_report_page
from irinspect.inspection.review_files import ReviewEntry
from irinspect.inspection.review_store import import_reviews, record_reviewed_state
from irinspect.inspection.survey import Survey
from irinspect.inspection.tables import write_tables

log = logging.getLogger("irinspect")


def load_reviewed_survey(connection: Connection, new_entries: Iterable[ReviewEntry]) -> Survey:
    """Import `new_entries`, store the state of the findings that reviews apply to, and return the survey."""
    import_reviews(connection, new_entries)
    survey = Survey.load(connection)
    record_reviewed_state(connection, survey.findings)
    return survey


def write_reports(run: Run, new_entries: Iterable[ReviewEntry]) -> Survey:
    """Import `new_entries` and write the tables and the page; once the run has a letterhead, the exports too."""
    survey = load_reviewed_survey(run.connection, new_entries)
    run.connection.commit()
    write_tables(survey, run.directory)
    write_report_page(survey, run.directory)
    if unmatched := survey.unmatched_reviews:
        log.warning("%d reviews match no finding, such as one of %s; they are kept", len(unmatched), unmatched[0].file)
    if stale_count := sum(finding.is_stale for finding in survey.findings):
        log.warning("%d findings have changed since their review, and must be reviewed again", stale_count)
    if load_letterhead(run.connection):
        from irinspect.inspection.export.reports import export_reports

        export_reports(survey, run.directory)
    return survey
