"""One person is one rater, in whichever letter case a file or a new token names them."""

import asyncio
from collections.abc import Iterable

from monitoring.views.access import AccessView
from schemas.labels import Label
from schemas.marks import spoken
from workers.monitor.following import Followed, follow_reviews
from workers.runtime import Runtime


class Raters:
    def __init__(self, names: Iterable[str]) -> None:
        known = list(names)
        self._exact, self._by_spoken = set(known), {spoken(name): name for name in reversed(known)}

    def spelling(self, name: str) -> str:
        """The name as it is on record, if it is."""
        return name if name in self._exact else self._by_spoken.get(spoken(name), name)

    def respell(self, label: Label) -> Label:
        name = self.spelling(label.rater)
        return label if name == label.rater else label.model_copy(update={"rater": name})


async def follow_access(runtime: Runtime) -> Followed[AccessView]:
    """For `Runtime.shared`."""
    view = AccessView()
    return Followed(view, await runtime.follow(view))


async def known_raters(runtime: Runtime) -> Raters:
    """Everyone who has had a token or given a label."""
    access, reviews = await asyncio.gather(runtime.shared(follow_access), runtime.shared(follow_reviews))
    return Raters([*(grant.name for grant in access.view.grants(ended=True)), *reviews.view.raters()])
