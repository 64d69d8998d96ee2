"""Ordered acks: inputs finish in any order, and a partition is committed only as far as all have."""


class OffsetTracker:
    """One partition. It holds numbers only, so a slow input blocks nothing."""

    def __init__(self, start: int) -> None:
        self.commit_to = start
        """Every offset below this has finished."""
        self.expected = start
        """The offset that should be delivered next."""
        self._finished: set[int] = set()

    def reach(self, offset: int) -> None:
        """Note that Kafka holds nothing more before `offset`."""
        for each in range(self.expected, offset):
            self.finish(each)
        self.expected = max(self.expected, offset + 1)

    def finish(self, offset: int) -> None:
        if offset >= self.commit_to:
            self._finished.add(offset)
        while self.commit_to in self._finished:
            self._finished.remove(self.commit_to)
            self.commit_to += 1

    def is_finished(self, offset: int) -> bool:
        return offset < self.commit_to or offset in self._finished
