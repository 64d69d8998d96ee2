"""State in memory, for topics that are small enough to read whole at every start."""

from collections.abc import Sequence
from typing import ClassVar

from schemas.topics import Entry, Position, Topic


class MemoryView:
    """A `Fold` that starts empty. Subclasses set up their state in `clear`."""

    topics: ClassVar[Sequence[Topic]]

    def __init__(self) -> None:
        self.reset()

    def clear(self) -> None:
        raise NotImplementedError

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        raise NotImplementedError

    def positions(self) -> dict[tuple[Topic, int], Position]:
        return dict(self._positions)

    def apply(self, batches: Sequence[tuple[Topic, Sequence[Entry]]]) -> None:
        for topic, entries in batches:
            self.fold(topic, entries)
            self._positions[topic, entries[-1].partition] = Position(entries[-1].offset, entries[-1].timestamp)

    def reset(self) -> None:
        self._positions: dict[tuple[Topic, int], Position] = {}
        self.clear()
