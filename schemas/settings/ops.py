"""[ops]: health, metrics and logs."""

from typing import Literal

from pydantic import Field

from schemas.settings.section import Section


class OpsSettings(Section):
    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=0, le=65535)
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
