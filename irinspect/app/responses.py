"""Responses that the routes share."""

from typing import Any

from fastapi import Response
from pydantic_core import to_json


class ViewResponse(Response):
    """JSON of plain values and dataclasses. It skips FastAPI's encoder, which is too slow for thousands of faults."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content, inf_nan_mode="null")
