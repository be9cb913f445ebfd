"""Dates that a user gives to a history."""

import datetime as dt

from irinspect.runtime.errors import InputError

MIN_YEAR, MAX_YEAR = 2001, 2200
"""A camera whose clock was never set reports 1970, 1980 or 2000."""


def parse_date(value: dt.date | str | None) -> dt.date | None:
    """Return the day of `value`, whose text form is year first, such as 2026-03-09 or 2026/3/9. None gives None.

    Raises:
        InputError: `value` is no such date.
    """
    if value is None:
        return None
    text = value.strftime("%Y-%m-%d") if isinstance(value, dt.date) else value.strip()
    try:
        date = dt.date.strptime(text.replace("/", "-").replace(".", "-"), "%Y-%m-%d")
    except ValueError:
        raise InputError(f"date (--date) must be a date as YYYY-MM-DD, such as 2026-03-09, got {text!r}.") from None
    if not MIN_YEAR <= date.year <= MAX_YEAR:
        raise InputError(f"date (--date) must be in the years {MIN_YEAR} to {MAX_YEAR}, got {text!r}.")
    return date
