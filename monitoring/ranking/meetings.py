"""Who met whom, and how it went."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from monitoring.ranking.table import LOSS, TIE, WIN, VoteTable
from monitoring.statistics.estimate import Bools, Floats, Ints


@dataclass(frozen=True)
class Meetings:
    """Square tables with a row and a column for each generator."""

    wins: Ints
    """The row's wins over the column."""
    ties: Ints
    games: Ints
    group: Ints
    """For each generator, the same number as every other that a chain of meetings links it to."""

    @classmethod
    def of(cls, votes: VoteTable) -> Self:
        size = len(votes.models)
        cells = np.bincount((votes.points * size + votes.a) * size + votes.b, minlength=3 * size * size)
        tables = cells.reshape(3, size, size)
        wins, ties = tables[WIN] + tables[LOSS].T, tables[TIE] + tables[TIE].T
        games = wins + wins.T + ties
        return cls(wins, ties, games, components(games > 0))

    @property
    def score(self) -> Floats:
        """A tie is half a win each."""
        return self.wins + self.ties / 2

    def groups(self) -> list[Ints]:
        """The generators that have met anybody, by group, largest first."""
        members = [np.flatnonzero(self.group == number) for number in np.unique(self.group)]
        return sorted((each for each in members if len(each) > 1), key=lambda each: (-len(each), each[0]))


def components(edges: Bools) -> Ints:
    """A number for each node, shared by those that can all reach one another."""
    return np.asarray(connected_components(csr_array(edges), connection="strong")[1], dtype=np.int64)
