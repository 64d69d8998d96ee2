"""What every record on a topic or in a file has in common."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    StrictInt,
    StringConstraints,
    ValidationError,
)
from pydantic_core import core_schema, from_json, to_json

from schemas import limits
from schemas.errors import BadInput, describe


def now() -> datetime:
    return datetime.now(UTC)


def _whole_number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _assume_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Name = Annotated[
    str,
    StringConstraints(min_length=1, max_length=limits.NAME_CHARS),
    BeforeValidator(_whole_number_as_text, json_schema_input_type=str | int),
]
Moment = Annotated[datetime, AfterValidator(_assume_utc)]
_ONE_MESSAGE = GetPydanticSchema(
    lambda kind, schema_of: core_schema.custom_error_schema(
        schema_of(kind), "mark", custom_error_message='must be "pass", "fail" or a whole number'
    )
)
Mark = Annotated[Literal["pass", "fail"] | StrictInt, _ONE_MESSAGE]
"""What a judge or a rater says of a text: pass, fail, or a point on an ordered scale."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Record(Frozen):
    """A JSON object on a topic. Unknown fields are allowed."""

    format_version: Literal[1] = Field(1, description="The version of this record's format. Producers may omit it.")

    def encode(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)

    @classmethod
    def decode(cls, raw: bytes | None) -> Self:
        """Read a record that Jurat wrote."""
        try:
            return cls.model_validate_json(raw or b"")
        except ValidationError as error:
            raise BadInput(describe(error)) from None

    @classmethod
    def admit(cls, raw: bytes | None) -> Self:
        """Read a record from outside, within the limits on size and nesting."""
        if raw is None:
            raise BadInput("the record has no value (a tombstone)")
        _check_size(raw)
        try:
            fields = from_json(raw, allow_inf_nan=False)
        except ValueError as error:
            raise BadInput(_TOO_DEEP if "recursion" in str(error) else f"not valid JSON: {error}") from None
        return cls.admit_fields(fields)

    @classmethod
    def admit_fields(cls, fields: Any) -> Self:
        """`admit`, for a record that is already parsed."""
        if not isinstance(fields, dict):
            raise BadInput("not a JSON object")
        if limits.too_deep(fields):
            raise BadInput(_TOO_DEEP)
        try:
            record = cls.model_validate(fields)
            orjson.loads(spelled := to_json(fields, inf_nan_mode="constants"))
        except ValidationError as error:
            raise BadInput(describe(error)) from None
        except orjson.JSONDecodeError:
            raise BadInput("holds a number that is not finite, or is beyond 1e308") from None
        # Numbers can grow when they are written again: 1e15 becomes 1000000000000000.0.
        if len(spelled) > limits.RECORD_BYTES // 2:
            _check_size(record.encode())
        return record


_TOO_DEEP = f"nested deeper than the limit of {limits.NESTING} levels"


def _check_size(raw: bytes) -> None:
    if len(raw) > limits.RECORD_BYTES:
        raise BadInput(f"too large: {len(raw):,} bytes, over the size limit of {limits.RECORD_BYTES:,}")
