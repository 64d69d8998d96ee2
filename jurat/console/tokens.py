"""Granting, checking and revoking personal tokens."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import timedelta

from schemas.access import Grant, GrantEvent, token_digest
from schemas.errors import BadInput
from schemas.topics import Topic
from workers.review.raters import Raters
from workers.runtime.lifecycle import Runtime
from workers.stream.follower import Follower
from workers.views.access import AccessView

FIRST_APPROVER = "first-approver"
_PREFIX = "jurat_"
_FRESH_SECONDS = 2


def sign_in_link(url: str, token: str) -> str:
    return f"{url}/?token={token}"


class Tokens:
    def __init__(self, runtime: Runtime, access: Follower[AccessView], raters: Callable[[], Awaitable[Raters]]) -> None:
        self._runtime, self.view, self._follower, self._raters = runtime, access.view, access, raters
        self._noted: set[str] = set()

    async def grant(
        self, name: str, role: str, by: str | None, lapses: timedelta | None = None, generators: Sequence[str] = ()
    ) -> tuple[Grant, str]:
        """A new token, which cannot be read again. A generator's is for `generators`, or else for its own name."""
        if generators and role != "generator":
            raise BadInput("only a generator's token is made for named generators")
        name = " ".join(name.split())
        if not name.isprintable():
            raise BadInput("name: has a character that cannot be printed")
        # The first approver's link must not wait for the labels to be read, and a generator's name is exact.
        if name != FIRST_APPROVER and role != "generator":
            name = (await self._raters()).spelling(name)
        token = _PREFIX + secrets.token_urlsafe(32)
        grant = Grant.admit_fields(
            {
                "id": secrets.token_hex(4),
                "name": name,
                "role": role,
                "generators": list(generators) or None,
                "digest": token_digest(token),
                "by": by,
                "lapses_at": self._runtime.now() + lapses if lapses else None,
            }
        )
        await self._follower.publish(Topic.ACCESS, [grant])
        return grant, token

    async def grant_first_approver(self) -> str | None:
        """A token to print at start-up, unless an approver already has one. It may lie in a log, so it lapses."""
        await self._follower.ready()
        approvers = [each for each in self.view.grants() if each.role == "approver"]
        if any(not each.lapses_at or self.view.state(each) == "active" for each in approvers):
            return None
        _, token = await self.grant(FIRST_APPROVER, "approver", None, timedelta(days=1))
        return token

    async def revoke(self, which: str, by: str | None) -> list[Grant]:
        """End the token with this id, or every token in this name."""
        grants = [each for each in self.view.grants() if which.lower() in (each.id, each.name.lower())]
        if not grants:
            raise BadInput(f"no working token has the id or name {which!r}")
        await self._follower.publish(Topic.ACCESS, [GrantEvent(kind="revoked", id=each.id, by=by) for each in grants])
        return grants

    async def holder(self, token: str) -> Grant | None:
        """Whose token this is, if it works."""
        await self._follower.ready()
        digest = token_digest(token)
        if token.startswith(_PREFIX) and not self.view.find(digest):
            # Another process may have granted it a moment ago.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._follower.catch_up(), _FRESH_SECONDS)
        grant = self.view.find(digest)
        if not grant or not self.view.works(grant):
            return None
        if self.view.state(grant) == "unused" and grant.id not in self._noted:
            self._noted.add(grant.id)
            self._runtime.spawn(self._follower.publish(Topic.ACCESS, [GrantEvent(kind="used", id=grant.id)]))
        return grant
