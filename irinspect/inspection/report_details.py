"""What the user enters for the signed report."""

from typing import Annotated

from pydantic import Field
from sqlalchemy import Connection, select

from irinspect.inspection.review_files import UserText
from irinspect.inspection.schema import report_details_table
from irinspect.runtime.settings import Settings

ShortText = Annotated[UserText, Field(max_length=500)]
LongText = Annotated[UserText, Field(max_length=20_000)]


class ReportDetails(Settings):
    """The details of one survey's report. A value that is not empty replaces that of the files or the survey sheet.

    Attributes:
        title: The report's title.
        client: Who the report is for.
        site: The site's name.
        survey_date: The date of the survey, as typed.
        thermographer: Who made the survey.
        certificate: The thermographer's certificate.
        camera: The camera's maker and model.
        camera_serial: Its serial number.
        lens: Its lens.
        calibration_date: The date of its last calibration, as typed.
        summary: The thermographer's summary.
        not_inspected: Equipment that was not inspected, with the cause.
    """

    title: ShortText = ""
    client: ShortText = ""
    site: ShortText = ""
    survey_date: ShortText = ""
    thermographer: ShortText = ""
    certificate: ShortText = ""
    camera: ShortText = ""
    camera_serial: ShortText = ""
    lens: ShortText = ""
    calibration_date: ShortText = ""
    summary: LongText = ""
    not_inspected: tuple[LongText, ...] = Field((), max_length=1000)


def load_report_details(connection: Connection) -> ReportDetails:
    """Return the details that the run database `connection` stores, which may be all empty."""
    return ReportDetails.model_validate(connection.scalar(select(report_details_table.c.details)) or {})


def save_report_details(connection: Connection, details: ReportDetails) -> None:
    """Replace the stored details with `details`. The caller commits."""
    connection.execute(report_details_table.delete())
    connection.execute(report_details_table.insert(), {"details": details.model_dump(mode="json")})
