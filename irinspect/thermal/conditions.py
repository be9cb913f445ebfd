"""The survey conditions of a frame: what the thermographer records and the camera does not."""

import re
from typing import Annotated, Literal

from pydantic import Field

from irinspect.frames.frame import Corrections
from irinspect.runtime.settings import Settings

MIN_AMBIENT_C, MAX_AMBIENT_C = -60, 60
Amperes = Annotated[float, Field(ge=0, le=100_000)]
type ConditionQualifier = Literal["low load", "wind", "humidity", "rain, fog or snow", "sun"]
MIN_LOAD_PERCENT, _MAX_WIND_M_S, _MAX_HUMIDITY_PERCENT = 40, 5, 85
_PRECIPITATION = re.compile(r"rain|drizzl|shower|fog|mist|snow|sleet|hail|[雨雾雪]|비|안개|눈", re.IGNORECASE)
_SUNSHINE = re.compile(r"\bsun(ny|lit|shine|light)?\b|晴|맑", re.IGNORECASE)
_NEGATED_PHRASE = re.compile(r"\b(no|not|without)\s+(direct\s+)?\w+(\s+n?or\s+\w+)?", re.IGNORECASE)


class Conditions(Settings):
    """The survey sheet's values for one frame. None means not recorded."""

    site: str | None = None
    bay: str | None = None
    asset: str | None = None
    phase: str | None = None
    date: str | None = None
    """The date of the survey, as YYYY-MM-DD."""
    thermographer: str | None = None
    weather: str | None = None
    part: str | None = None
    """One of the rule pack's parts. It overrides the part that the detected equipment implies."""
    ambient_c: float | None = Field(None, ge=MIN_AMBIENT_C, le=MAX_AMBIENT_C)
    humidity_percent: float | None = Field(None, ge=0, le=100)
    wind_m_s: float | None = Field(None, ge=0, le=60)
    load_a: Amperes | None = None
    rated_a: Amperes | None = Field(None, gt=0)
    load_percent: float | None = Field(None, ge=0, le=300)
    emissivity: float | None = Field(None, ge=0.05, le=1)
    distance_m: float | None = Field(None, ge=0, le=1000)
    reflected_c: float | None = Field(None, ge=-75, le=500)
    unit: Literal["C", "F", "K"] | None = None
    """The temperature unit of a file that states none."""
    scale: float | None = Field(None, gt=0, le=10)
    """Kelvin per count, for a file of integer counts."""
    offset_c: float | None = Field(None, gt=-10_000, lt=10_000)
    """The temperature of count zero."""

    def to_dict(self) -> dict[str, str | float]:
        """Return the recorded values, by field name."""
        return self.model_dump(exclude_none=True)

    @property
    def corrections(self) -> Corrections:
        """The recorded radiometric settings, which replace those that the camera stored."""
        return self.model_dump(include={"emissivity", "distance_m", "reflected_c"}, exclude_none=True)

    @property
    def load_fraction(self) -> float | None:
        """The load divided by the rated current, if it is known."""
        if self.load_a is not None and self.rated_a:
            return self.load_a / self.rated_a
        return None if self.load_percent is None else self.load_percent / 100

    def list_qualifiers(self) -> list[ConditionQualifier]:
        """Return the conditions that make a temperature difference less reliable."""
        load_fraction, weather = self.load_fraction, _NEGATED_PHRASE.sub("", self.weather or "")
        applies: dict[ConditionQualifier, object] = {
            "low load": load_fraction is not None and 100 * load_fraction < MIN_LOAD_PERCENT,
            "wind": (self.wind_m_s or 0) > _MAX_WIND_M_S,
            "humidity": (self.humidity_percent or 0) > _MAX_HUMIDITY_PERCENT,
            "rain, fog or snow": _PRECIPITATION.search(weather),
            "sun": _SUNSHINE.search(weather),
        }
        return [qualifier for qualifier, is_present in applies.items() if is_present]
