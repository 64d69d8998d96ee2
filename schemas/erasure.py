"""The mark that an erased id leaves."""

import hashlib
from typing import Literal

from pydantic import Field

from schemas.record import Moment, Name, Record, now


def id_digest(item_id: str) -> str:
    """An id may itself name a person, so only its hash is kept."""
    return hashlib.sha256(item_id.encode()).hexdigest()


class Erased(Record):
    """On `items` and `rubrics`. Readers drop what they hold of the id, and ignore it from then on."""

    kind: Literal["erased"] = "erased"
    digest: str = Field(description="The SHA-256 of the id, in hex.")
    by: Name
    at: Moment = Field(default_factory=now)
