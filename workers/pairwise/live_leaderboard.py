"""The leaderboard of the votes on the topic."""

import asyncio
from collections.abc import Collection
from typing import Any

from monitoring.ranking.methods import Method
from workers.runtime.clock import Clock
from workers.stream.follower import Follower
from workers.views.traffic import TrafficView
from workers.views.votes import VoteView


class LiveLeaderboard:
    def __init__(self, votes: Follower[VoteView], traffic: Follower[TrafficView], expired_before: Clock) -> None:
        self._expired_before = expired_before
        self._votes, self._traffic, self.view = votes, traffic, votes.view
        self._one_at_a_time = asyncio.Lock()
        self._revision: object = None
        self._boards: dict[object, dict[str, Any]] = {}

    async def leaderboard(
        self, method: Method = "bradley-terry", judge: str | None = None, people: Collection[str] = ()
    ) -> dict[str, Any]:
        """Worked out in a thread, and again only when there are new votes. BadInput if `judge` has no votes."""
        from monitoring.ranking.leaderboard import with_pass_rates

        await self._votes.catch_up()
        async with self._one_at_a_time:
            if (revision := self.view.positions()) != self._revision:
                self._revision, self._boards = revision, {}
            asked = (method, judge, tuple(people))
            if asked not in self._boards:
                self._boards[asked] = await asyncio.to_thread(self._rank, *asked)
            board = self._boards[asked]
        await self._traffic.catch_up()
        tallies = self._traffic.view.tallies(self._expired_before())
        return with_pass_rates(board, ((each.generator, each.outcome, each.count) for each in tallies))

    def _rank(self, method: Method, judge: str | None, people: Collection[str]) -> dict[str, Any]:
        from monitoring.ranking.leaderboard import leaderboard
        from monitoring.ranking.table import tabulate

        return leaderboard(tabulate(self.view.ballots(), [judge] if judge else [], people), method, judge)
