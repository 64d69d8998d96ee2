"""Which proposal came first for each id."""

import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock, Timeout

from schemas.topics import LEDGER_MARGIN_MS, Entry, Topic
from workers.views.view import View

FINGERPRINT = "fingerprint"
"""The header on a proposal that holds its `submission_hash`."""


class Claim(NamedTuple):
    offset: int
    fingerprint: bytes
    seen: int
    """The timestamp of the id's latest proposal."""

    def is_for(self, submission: bytes) -> bool:
        """The claims that 0.1.0 stored have only the start of the hash."""
        return submission.startswith(self.fingerprint)


class Claims(View):
    """An id is free again once no proposal has named it for `window_ms`.

    That rule reads only the topic's own order and timestamps, so every copy of this view picks the same winners.
    """

    topics = (Topic.PROPOSALS,)
    schema = "CREATE TABLE IF NOT EXISTS claims (id BLOB UNIQUE, offset INTEGER, fingerprint BLOB, seen INTEGER);"

    def __init__(self, folder: Path, name: str, window_ms: int) -> None:
        super().__init__(folder, name)
        self.window_ms = window_ms
        self._since_pruned = 0

    @classmethod
    @contextmanager
    def own_copy(cls, folder: Path, role: str, window_ms: int) -> Iterator[Self]:
        """A file that no other process is using, so that a frozen one cannot hold this one up."""
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for number in itertools.count():
            lock = FileLock(folder / f"{role}-{number}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                claims = cls(folder, f"{role}-{number}", window_ms)
                yield claims
                claims.close()
                return
            finally:
                lock.release()

    def get(self, id: bytes, at: int) -> Claim | None:
        row = self.db.execute("SELECT offset, fingerprint, seen FROM claims WHERE id = ?", (id,)).fetchone()
        return Claim(*row) if row and at - row[2] <= self.window_ms else None

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        for entry in entries:
            fingerprint = dict(entry.headers).get(FINGERPRINT)
            if entry.key is None or fingerprint is None:
                continue
            claim = Claim(entry.offset, fingerprint, entry.timestamp)
            if self.db.execute("INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?)", (entry.key, *claim)).rowcount:
                continue
            if first := self.get(entry.key, entry.timestamp):
                claim = first._replace(seen=max(first.seen, entry.timestamp))
            # Replacing gives a new rowid, which keeps the table in order of `seen` for pruning.
            self.db.execute("REPLACE INTO claims VALUES (?, ?, ?, ?)", (entry.key, *claim))
        self._since_pruned += len(entries)
        if self._since_pruned >= 500:
            self._prune(min(entries[-1].timestamp, int(time.time() * 1000)))

    def _prune(self, now: int) -> None:
        """With a margin, because another partition may be further behind than this one."""
        oldest = "SELECT rowid FROM claims ORDER BY rowid LIMIT ?"
        self.db.execute(
            f"DELETE FROM claims WHERE rowid IN ({oldest}) AND seen < ?",
            (2 * self._since_pruned, now - self.window_ms - LEDGER_MARGIN_MS),
        )
        self._since_pruned = 0
