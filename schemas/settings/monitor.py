"""[monitor]: windows, calibration and drift."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from schemas.settings.section import Section


class MonitorSettings(Section):
    rule: Literal["fair", "band"] = "fair"
    window: int = Field(300, ge=30)
    new_item_days: float = Field(30, ge=0, le=36_500)
    samples: int = Field(5, ge=1, le=100)
    temperature: float = Field(0.7, ge=0, le=2)
    confidence_share: float = Field(0, ge=0, le=1)
    frozen_set_size: int = Field(100, ge=20, le=5000)
    rejudge_hours: float = Field(24, ge=0, le=87_600)
    webhook_url: SecretStr | None = None

    @field_validator("webhook_url")
    @classmethod
    def _is_http(cls, value: SecretStr | None) -> SecretStr | None:
        if not value:
            return None
        parts = urlsplit(value.get_secret_value())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must be an http or https URL")
        return value

    @model_validator(mode="after")
    def _samples_can_differ(self) -> Self:
        if self.samples > 1 and self.temperature == 0:
            raise ValueError("samples above 1 need a temperature above 0: at 0 the confidence would always be 1")
        return self
