"""Typed settings, in which an unknown key is an error."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from roadstate.errors import RoadstateError, unknown


class Settings(BaseModel):
    """The base of every group of settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Check users' values, and name the first fault in one line."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(str(part) for part in fault["loc"])
            if fault["type"] == "extra_forbidden":
                raise unknown("setting", key, sorted(cls.model_fields)) from None
            subject = f"Setting {key}={fault['input']!r}" if key else "The settings"
            raise RoadstateError(f"{subject} cannot be used. {fault['msg'].rstrip('.')}.") from None
