from datetime import datetime

import pytest

from irinspect.storage.number_formats import format_date, format_number, format_quantity


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (7, "000", "007"),
        (1234, "000", "1234"),
        (12, '"T-"000', "T-012"),
        (103, r"00\-00", "01-03"),
        (1.1, "0.00", "1.10"),
        (1.5, "0.0##", "1.5"),
        (-1234567, "#,##0_);(#,##0)", "-1,234,567"),
        (123456789012, "General", "123456789012"),
        (3, '"Bay "General', "Bay 3"),
        (0, "0", "0"),
        (4, "@", "4"),
    ],
)
def test_a_number_is_formatted_as_shown(value, number_format, expected):
    assert format_number(value, number_format) == expected


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (41.25, '0" °F"', "41.25 °F"),
        (-4, r"0.0\ \°\F;[Red]\-0.0\ \°\F", "-4 °F"),
        (30, 'General" ft"', "30 ft"),
        (9, "#,##0.00 [$mph-409]", "9 mph"),
        (0.35, "0%", "35 %"),
        (35, '0"%"', "35 %"),
        (0.956, '_-* #,##0.0_-;-* #,##0.0_-;_-* "-"??_-', "0.956"),
        (0.04, "0.00E+00", "0.04"),
    ],
)
def test_a_quantity_keeps_its_precision_and_gains_its_unit(value, number_format, expected):
    assert format_quantity(value, number_format) == expected


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [("d-mmm", "1-Mar"), ("m-d", "3-1"), ("dd.mm.yyyy hh:mm", "01.03.2026 14:05"), ("h:mm AM/PM", "2:05 PM")],
)
def test_a_date_is_formatted_as_shown(number_format, expected):
    assert format_date(datetime(2026, 3, 1, 14, 5), number_format) == expected
