"""The page of a history."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from irinspect.detection.palettes import build_palette
from irinspect.history.model import History, TrendPoint
from irinspect.history.work_order_files import list_work_orders
from irinspect.reporting.pages import write_page
from irinspect.storage.output_directory import OutputDirectory

PAGE_NAME = "report.html"
STATUS_TITLES = {
    "new": "New",
    "worsened": "Worsened",
    "unchanged": "Unchanged",
    "improved": "Improved",
    "not_observed": "Not observed",
    "resolved": "Resolved",
}
_MAX_CARD_COUNT, _MAX_EAGER_CARD_COUNT = 2000, 100
_CHART_LEFT, _CHART_WIDTH, _CHART_TOP, _CHART_HEIGHT = 40, 280, 20, 80


class ChartPoint(NamedTuple):
    """A point of a trend in the coordinates of the template's SVG chart."""

    x: float
    y: float
    point: TrendPoint


def write_history_page(history: History, directory: OutputDirectory, today: dt.date) -> None:
    """Write the page of `history` in `directory`. `today` decides what is overdue."""
    write_page(
        directory,
        PAGE_NAME,
        "history/templates/history.html",
        history=history,
        today=today,
        status_titles=STATUS_TITLES,
        status_counts=Counter(fault.status for fault in history.faults),
        work_orders=list_work_orders(history.faults, today),
        max_card_count=_MAX_CARD_COUNT,
        loading="lazy" if len(history.faults) > _MAX_EAGER_CARD_COUNT else "eager",
        lay_out_trend=_lay_out_trend,
        gradient=", ".join(f"#{bytes(colour).hex()}" for colour in build_palette("iron")[::17]),
    )


def _lay_out_trend(trend: Sequence[TrendPoint]) -> tuple[list[ChartPoint], float]:
    """Return the points, with dates to scale, and the y of 0 K."""
    low_k, high_k = min(0, *(point.delta_k for point in trend)), max(1, *(point.delta_k for point in trend))
    day_count = max((trend[-1].date - trend[0].date).days, 1)

    def compute_y(delta_k: float) -> float:
        return round(_CHART_TOP + _CHART_HEIGHT * (high_k - delta_k) / (high_k - low_k), 1)

    return [
        ChartPoint(
            round(_CHART_LEFT + _CHART_WIDTH * (p.date - trend[0].date).days / day_count, 1), compute_y(p.delta_k), p
        )
        for p in trend
    ], compute_y(0)
