"""The base class of validated settings, and the matching of names that users type."""

import re
import unicodedata
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from irinspect.runtime.errors import FileError

_MAX_REPORTED_ERRORS = 5


class Settings(BaseModel):
    """A frozen pydantic model that rejects unknown keys and accepts keywords in any letter case."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _match_keywords(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        fields = cls.model_fields
        return values | {
            name: keyword
            for name, value in values.items()
            if isinstance(value, str) and name in fields
            for keyword in get_args(fields[name].annotation)
            if isinstance(keyword, str) and normalise_keyword(keyword) == normalise_keyword(value)
        }

    @classmethod
    def from_values(cls, values: object, source: Path | str) -> Self:
        """Validate parsed values.

        Args:
            values: A mapping from field name to value.
            source: The file that `values` came from, for the error message.

        Raises:
            FileError: A key is unknown or a value is invalid.
        """
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            messages = (
                f"{'.'.join(map(str, detail['loc']))}: ".removeprefix(": ")
                + (
                    "unknown key"
                    if detail["type"] == "extra_forbidden"
                    else detail["msg"].removeprefix("Value error, ")
                )
                for detail in error.errors()[:_MAX_REPORTED_ERRORS]
            )
            raise FileError(source, "; ".join(messages)) from None


def normalise_keyword(keyword: str) -> str:
    """Return `keyword` in lower case without separators: `DL/T 664` becomes `dlt664`."""
    return re.sub(r"[\s/_-]", "", keyword.lower())


def normalise_name(name: str) -> str:
    """Return `name` case-folded, with each run of spaces, hyphens and underscores as one underscore."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())
