"""The spelling of a name on a new token, so that one person's votes and approvals stay under one name."""

import asyncio
from collections.abc import Iterable

from schemas.names import folded
from workers.stream.follower import Follower
from workers.views.access import AccessView
from workers.views.reviews import ReviewView


class Raters:
    def __init__(self, names: Iterable[str]) -> None:
        known = list(names)
        self._exact, self._by_folded = set(known), {folded(name): name for name in reversed(known)}

    def spelling(self, name: str) -> str:
        """The name as it is on record, if it is."""
        return name if name in self._exact else self._by_folded.get(folded(name), name)


async def known_raters(access: Follower[AccessView], reviews: Follower[ReviewView]) -> Raters:
    """Everyone who has had a token or given a label."""
    await asyncio.gather(access.ready(), reviews.ready())
    return Raters([*(grant.name for grant in access.view.grants(ended=True)), *reviews.view.raters()])
