"""Who may use the console and the HTTP API. The `access` topic holds hashes of tokens, never the tokens."""

import hashlib
from typing import Literal

from pydantic import Field

from schemas.record import Moment, Name, Record, now

AccessRole = Literal["generator", "rater", "approver"]


def token_digest(token: str) -> str:
    """Tokens are 256 random bits, so a plain hash cannot be searched."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Grant(Record):
    """A personal token."""

    kind: Literal["grant"] = "grant"
    id: Name
    name: Name = Field(description="Goes on this person's labels, votes and approvals.")
    role: AccessRole
    generators: tuple[Name, ...] | None = Field(
        None, description="The generators that a generator's token submits and reads for. If absent, `name` alone."
    )
    digest: str
    by: str | None = None
    at: Moment = Field(default_factory=now)
    lapses_at: Moment | None = Field(None, description="It stops working then, unless it has been used.")


class GrantEvent(Record):
    """A token's first use, or its end."""

    kind: Literal["used", "revoked"]
    id: Name
    by: str | None = None
    at: Moment = Field(default_factory=now)
