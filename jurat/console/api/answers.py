"""The bodies that the API answers with, beside the records of the topics."""

from typing import Literal

from pydantic import Field

from schemas.record import Frozen


class Pending(Frozen):
    """No decision came in time. Send it again, or ask for its decision later."""

    id: str
    pending: Literal[True]


class Refused(Frozen):
    """Nothing may be served for this submission."""

    id: str
    error: str


class Accepted(Frozen):
    """Kafka has these explanations."""

    accepted: int
    ids: list[str]
    refused: list[Refused] = Field([], description="Those of erased ids. Absent if there are none.")


class LabelsAccepted(Frozen):
    """Kafka has this many labels."""

    accepted: int


class Error(Frozen):
    error: str
