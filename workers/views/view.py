"""A SQLite file that holds what some topics said, together with how far they were read."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import ClassVar

from schemas.errors import Unavailable
from schemas.topics import Entry, Position, Topic

_POSITIONS = """
CREATE TABLE IF NOT EXISTS positions (
    topic TEXT, partition INTEGER, offset INTEGER, timestamp INTEGER, PRIMARY KEY (topic, partition)
) WITHOUT ROWID;
"""


def open_disposable(path: Path) -> sqlite3.Connection:
    """Open a database whose content can be had again. A damaged file is replaced by an empty one."""
    db = sqlite3.connect(path, timeout=30, isolation_level=None)
    try:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;")
    except sqlite3.DatabaseError as error:
        db.close()
        if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
        for damaged in path.parent.glob(f"{path.name}*"):
            damaged.unlink()
        return open_disposable(path)
    return db


def truncate_log(path: Path) -> bool:
    """Empty a database's write-ahead log, which holds old pages. False if another process kept it busy."""
    with closing(sqlite3.connect(path, timeout=30)) as db:
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


class View:
    """A `Fold` in SQLite. State and positions change in one transaction, so no entry counts twice.

    Several processes may feed one file: each skips the entries that another has already applied.
    """

    topics: ClassVar[Sequence[Topic]]
    schema: ClassVar[str]
    """`CREATE … IF NOT EXISTS` statements."""
    version: ClassVar[int] = 1
    """Part of the file's name. Raise it when the schema changes, and the view is rebuilt from its topics."""

    def __init__(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder, self.name = folder, name
        self.path = folder / f"{name}.v{self.version}.sqlite"
        # No erasure reaches the file of an earlier version.
        for earlier in range(1, self.version):
            for file in folder.glob(f"{name}.v{earlier}.sqlite*"):
                file.unlink(missing_ok=True)
        self.db = self.connect()
        self.db.executescript(_POSITIONS + self.schema)
        self._resets = self._stored_resets()

    def _stored_resets(self) -> int:
        """How often the file has been emptied, by any process."""
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def connect(self) -> sqlite3.Connection:
        """A connection of its own, for a thread that reads while entries are applied."""
        return open_disposable(self.path)

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        """Write new entries of one partition into the tables. Runs inside a transaction."""
        raise NotImplementedError

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def positions(self) -> dict[tuple[Topic, int], Position]:
        rows = self.db.execute("SELECT topic, partition, offset, timestamp FROM positions")
        return {(Topic(topic), partition): Position(offset, at) for topic, partition, offset, at in rows}

    def apply(self, batches: Sequence[tuple[Topic, Sequence[Entry]]]) -> None:
        with self.transaction():
            if self._stored_resets() != self._resets:
                # These entries would move the positions past all that the other process has yet to read again.
                raise Unavailable(f"another process is rebuilding {self.path}; start this one again")
            for topic, entries in batches:
                last = entries[-1]
                where = (topic.value, last.partition)
                read = self.db.execute(
                    "SELECT offset FROM positions WHERE topic = ? AND partition = ?", where
                ).fetchone()
                if read and entries[0].offset <= read[0]:
                    entries = [entry for entry in entries if entry.offset > read[0]]
                if entries:
                    self.fold(topic, entries)
                    self.db.execute("REPLACE INTO positions VALUES (?, ?, ?, ?)", (*where, last.offset, last.timestamp))

    def reset(self) -> None:
        with self.transaction():
            # Another process may have emptied it for the same reason, and begun to fill it.
            if self._stored_resets() == self._resets:
                for (table,) in self.db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
                    self.db.execute(f'DELETE FROM "{table}"')
                self.db.execute(f"PRAGMA user_version = {self._resets + 1}")
            self._resets = self._stored_resets()

    def close(self) -> None:
        self.db.close()
