"""The votes and pairs on the topics, and their leaderboard."""

import asyncio
import time
from collections.abc import Collection
from typing import Any

from monitoring.ranking.methods import Method
from monitoring.views.votes import VoteView
from workers.runtime import Runtime
from workers.stream.follower import Follower
from workers.stream.provision import decision_window_ms

_PRUNE_SECONDS = 3600


class LiveVotes:
    def __init__(self, runtime: Runtime, view: VoteView, follower: Follower) -> None:
        self.view, self.catch_up = view, follower.catch_up
        self._runtime = runtime
        self._one_at_a_time = asyncio.Lock()
        self._revision: object = None
        self._boards: dict[object, dict[str, Any]] = {}

    async def leaderboard(
        self, method: Method = "bradley-terry", judge: str | None = None, people: Collection[str] = ()
    ) -> dict[str, Any]:
        """Worked out in a thread, and again only when there are new votes. BadInput if `judge` has no votes."""
        from monitoring.ranking.leaderboard import with_pass_rates
        from workers.monitor.following import follow_traffic

        await self.catch_up()
        async with self._one_at_a_time:
            if (revision := self.view.positions()) != self._revision:
                self._revision, self._boards = revision, {}
            asked = (method, judge, tuple(people))
            if asked not in self._boards:
                self._boards[asked] = await asyncio.to_thread(self._rank, *asked)
            board = self._boards[asked]
        traffic = await self._runtime.shared(follow_traffic)
        await traffic.catch_up()
        return with_pass_rates(board, ((each.generator, each.outcome, each.count) for each in traffic.view.tallies()))

    def _rank(self, method: Method, judge: str | None, people: Collection[str]) -> dict[str, Any]:
        from monitoring.ranking.leaderboard import leaderboard
        from monitoring.ranking.table import tabulate

        return leaderboard(tabulate(self.view.ballots(), [judge] if judge else [], people), method, judge)


async def follow_votes(runtime: Runtime) -> LiveVotes:
    """Use as `await runtime.shared(follow_votes)`."""
    view = VoteView(runtime.settings.views_dir, "votes")

    async def prune() -> None:
        while True:
            view.forget_pairs_before(int(time.time() * 1000) - decision_window_ms(runtime.settings.kafka))
            await asyncio.sleep(_PRUNE_SECONDS)

    follower = await runtime.follow(view)
    runtime.spawn(prune())
    return LiveVotes(runtime, view, follower)
