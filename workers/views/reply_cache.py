"""Model replies on disk, so that an interrupted run resumes for free."""

import time
from collections.abc import Iterator, MutableMapping
from pathlib import Path

from schemas.settings import Settings
from workers.views.view import open_disposable

_SCHEMA = """
CREATE TABLE IF NOT EXISTS replies (scope TEXT, key BLOB, at REAL, reply TEXT, PRIMARY KEY (scope, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS erasures (digest TEXT PRIMARY KEY);
"""


def cache_file(settings: Settings) -> Path:
    return settings.data_dir / "cache" / "replies.v1.sqlite"


class ReplyCache(MutableMapping[bytes, str]):
    """Runs share replies only within a `scope`. Drift starts a new one, since the model may no longer say the same."""

    def __init__(self, settings: Settings, scope: str = "") -> None:
        path, self._scope = cache_file(settings), scope
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._db = open_disposable(path)
        self._db.executescript(_SCHEMA)
        self._db.execute("DELETE FROM replies WHERE at < ?", (time.time() - settings.tuning.cache_days * 86_400,))

    def __getitem__(self, key: bytes) -> str:
        row = self._db.execute("SELECT reply FROM replies WHERE scope = ? AND key = ?", (self._scope, key)).fetchone()
        if row is None:
            raise KeyError(key)
        return str(row[0])

    def __setitem__(self, key: bytes, reply: str) -> None:
        self._db.execute("REPLACE INTO replies VALUES (?, ?, ?, ?)", (self._scope, key, time.time(), reply))

    def __delitem__(self, key: bytes) -> None:
        self._db.execute("DELETE FROM replies WHERE scope = ? AND key = ?", (self._scope, key))

    def __iter__(self) -> Iterator[bytes]:
        return (
            key for (key,) in self._db.execute("SELECT key FROM replies WHERE scope = ?", (self._scope,)).fetchall()
        )

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def honour(self, erasures: set[str]) -> None:
        """Drop every reply if an erasure is news. A reply may quote an item, and its key does not say which."""
        if erasures - {digest for (digest,) in self._db.execute("SELECT digest FROM erasures")}:
            self.empty()
            self._db.executemany("INSERT OR IGNORE INTO erasures VALUES (?)", [(digest,) for digest in erasures])

    def empty(self) -> None:
        """Drop the replies of every scope, from the file's free pages and its log too."""
        self._db.executescript("DELETE FROM replies; PRAGMA wal_checkpoint(TRUNCATE);")

    def close(self) -> None:
        self._db.close()
