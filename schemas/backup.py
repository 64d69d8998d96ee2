"""The JSON lines of a backup file: a header, each topic's records in order, and their count."""

from typing import Literal

from pydantic import ConfigDict, Field

from schemas.record import Frozen, Moment, now
from schemas.topics import Topic


class BackupHeader(Frozen):
    format: Literal["jurat-backup"]
    format_version: Literal[1] = 1
    prefix: str
    created_at: Moment = Field(default_factory=now)


class SavedRecord(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    topic: Topic
    timestamp: int = Field(ge=0)
    key: bytes | None = None
    value: str | None = None
    value_base64: bytes | None = Field(None, description="In place of `value`, for a record that is not UTF-8.")

    def raw(self) -> bytes:
        return self.value_base64 or (self.value or "").encode()


class BackupEnd(Frozen):
    """The last line. A file without it was cut short."""

    records: int
