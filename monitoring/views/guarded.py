"""A view of topics that anyone may write to, and from which an id can be erased."""

from contextlib import suppress
from typing import NamedTuple

import orjson

from monitoring.views.view import View
from schemas.erasure import Erased, id_digest
from schemas.errors import BadInput
from schemas.topics import Entry, Topic

GUARD_TABLES = """
CREATE TABLE IF NOT EXISTS erased (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rejected (
    topic TEXT, partition INTEGER, offset INTEGER, timestamp INTEGER, value BLOB, cause TEXT,
    PRIMARY KEY (topic, partition, offset)
);
"""


_KEY_DIGITS = 32


def id_key(item_id: str) -> bytes:
    """Rows are keyed by the start of the id's digest, which is all that an erasure says of the id."""
    return bytes.fromhex(id_digest(item_id)[:_KEY_DIGITS])


def erased_key(raw: bytes | None) -> bytes:
    try:
        return bytes.fromhex(Erased.decode(raw).digest[:_KEY_DIGITS])
    except ValueError:
        raise BadInput("digest: not hexadecimal") from None


class Rejected(NamedTuple):
    """An entry that could not be read, waiting to become a dead letter."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    value: bytes | None
    cause: str


class GuardedView(View):
    """Its schema includes GUARD_TABLES, and its tables are keyed by `id_key`."""

    def reject(self, topic: Topic, entry: Entry, cause: object) -> None:
        # An erasure copies a topic forward, and the original has had its dead letter.
        if any(name == "copy-of" for name, _ in entry.headers):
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

    def erase_from(self, digest: bytes, *tables: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO erased VALUES (?)", (digest,))
        for table in tables:
            self.db.execute(f"DELETE FROM {table} WHERE digest = ?", (digest,))
        for row, value in self.db.execute("SELECT rowid, value FROM rejected").fetchall():
            with suppress(ValueError, LookupError, TypeError):
                if id_key(str(orjson.loads(value)["item_id"])) == digest:
                    self.db.execute("DELETE FROM rejected WHERE rowid = ?", (row,))
