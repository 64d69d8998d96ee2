"""A view of topics that anyone may write to, and from which an id can be erased."""

from typing import NamedTuple

from schemas.dead_letters import ids_in
from schemas.labels import Erasure, id_digest
from schemas.topics import COPY_OF, Entry, Topic
from workers.views.view import View

GUARD_TABLES = """
CREATE TABLE IF NOT EXISTS erased (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rejected (
    topic TEXT, partition INTEGER, offset INTEGER, timestamp INTEGER, value BLOB, cause TEXT,
    PRIMARY KEY (topic, partition, offset)
);
"""


def erased_digest(raw: bytes | None) -> bytes:
    return bytes.fromhex(Erasure.decode(raw).digest)


class Rejected(NamedTuple):
    """An entry that could not be read, waiting to become a dead letter."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    value: bytes | None
    cause: str


class GuardedView(View):
    """Its schema includes GUARD_TABLES, and its tables are keyed by `id_digest`."""

    def reject(self, topic: Topic, entry: Entry, cause: object) -> None:
        # An erasure copies a topic forward, and the original has had its dead letter.
        if any(name == COPY_OF for name, _ in entry.headers):
            return
        if any(self.is_erased(id_digest(id)) for id in ids_in(topic, entry.value)):
            return
        row = Rejected(topic.value, entry.partition, entry.offset, entry.timestamp, entry.value, str(cause))
        self.db.execute("REPLACE INTO rejected VALUES (?, ?, ?, ?, ?, ?)", row)

    def rejected(self, limit: int = 500) -> list[Rejected]:
        return [Rejected(*row) for row in self.db.execute("SELECT * FROM rejected LIMIT ?", (limit,))]

    def clear_rejected(self, rows: list[Rejected]) -> None:
        with self.transaction():
            where = "topic = ? AND partition = ? AND offset = ?"
            self.db.executemany(f"DELETE FROM rejected WHERE {where}", [row[:3] for row in rows])

    def is_erased(self, digest: bytes) -> bool:
        return self.db.execute("SELECT 1 FROM erased WHERE digest = ?", (digest,)).fetchone() is not None

    def has_erasures(self) -> bool:
        return self.db.execute("SELECT 1 FROM erased").fetchone() is not None

    def erase_from(self, digest: bytes, *tables: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO erased VALUES (?)", (digest,))
        for table in tables:
            self.db.execute(f"DELETE FROM {table} WHERE digest = ?", (digest,))
        for row, topic, value in self.db.execute("SELECT rowid, topic, value FROM rejected").fetchall():
            if digest in map(id_digest, ids_in(topic, value)):
                self.db.execute("DELETE FROM rejected WHERE rowid = ?", (row,))
