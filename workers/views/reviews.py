"""Labels, the drafts that they are about, review rounds and drift events: what is kept for ever."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from schemas.drift import DriftEvent, FrozenSetRun
from schemas.errors import BadInput
from schemas.labels import Finding, Item, Label, Round, id_digest
from schemas.topics import Entry, Topic
from workers.views.guarded import GUARD_TABLES, GuardedView, erased_digest

_LAST = -1
"""The attempt of a label that names none."""


class ReviewView(GuardedView):
    topics = (Topic.LABELS, Topic.ITEMS, Topic.ROUNDS, Topic.DRIFT)
    schema = f"""{GUARD_TABLES}
    CREATE TABLE IF NOT EXISTS labels (
        digest BLOB, criterion TEXT, rater TEXT, attempt INTEGER, round TEXT, arrived INTEGER, updated INTEGER,
        raw BLOB, UNIQUE (digest, criterion, rater, attempt)
    );
    CREATE INDEX IF NOT EXISTS labels_by_round ON labels (round);
    CREATE TABLE IF NOT EXISTS items (digest BLOB, attempt INTEGER, last INTEGER, raw BLOB, UNIQUE (digest, attempt));
    CREATE TABLE IF NOT EXISTS findings (digest BLOB, raw BLOB);
    CREATE INDEX IF NOT EXISTS findings_by_item ON findings (digest);
    CREATE TABLE IF NOT EXISTS rounds (id TEXT UNIQUE, raw BLOB);
    CREATE TABLE IF NOT EXISTS drawn (digest BLOB, round TEXT, PRIMARY KEY (digest, round)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS events (episode TEXT, state TEXT, raw BLOB, UNIQUE (episode, state));
    CREATE TABLE IF NOT EXISTS frozen (
        criterion TEXT, judge TEXT, version INTEGER, at REAL, raw BLOB, UNIQUE (criterion, judge, version, at)
    );
    CREATE TABLE IF NOT EXISTS changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE);
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "reviews")

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        for entry in entries:
            try:
                if topic is Topic.LABELS:
                    self._label(Label.admit(entry.value), entry.offset)
                elif topic is Topic.DRIFT:
                    self._event(DriftEvent.decode(entry.value))
                else:
                    self._by_kind(topic, entry.value)
            except (BadInput, OverflowError) as error:
                self.reject(topic, entry, error)

    def _by_kind(self, topic: Topic, raw: bytes | None) -> None:
        try:
            kind = orjson.loads(raw or b"")["kind"]
        except (ValueError, KeyError, TypeError):
            kind = "item" if topic is Topic.ITEMS else "round"
        match kind:
            case "item":
                item = Item.decode(raw)
                self._about(item.item_id, "REPLACE INTO items VALUES (?, ?, ?, ?)", item.attempt, item.last, raw)
            case "finding":
                self._about(Finding.decode(raw).item_id, "INSERT INTO findings VALUES (?, ?)", raw)
            case "round":
                self._round(Round.decode(raw))
            case "erasure":
                self._erase(erased_digest(raw))
            case "frozen_set":
                run = FrozenSetRun.decode(raw)
                row = (run.criterion, run.judge, run.rubric_version, run.at.timestamp(), raw)
                self.db.execute("INSERT OR IGNORE INTO frozen VALUES (?, ?, ?, ?, ?)", row)

    def _label(self, label: Label, offset: int) -> None:
        upsert = """INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET round = excluded.round, updated = excluded.updated, raw = excluded.raw"""
        attempt = _LAST if label.attempt is None else label.attempt
        row = (label.criterion, label.rater, attempt, label.round, offset, offset, label.encode())
        self._about(label.item_id, upsert, *row)

    def _about(self, item_id: str, statement: str, *values: Any) -> None:
        if not self.is_erased(digest := id_digest(item_id)):
            self.db.execute(statement, (digest, *values))
            self._changed(digest)

    def _round(self, round: Round) -> None:
        round = self._without_erased(round)
        if self.db.execute("INSERT OR IGNORE INTO rounds VALUES (?, ?)", (round.id, round.encode())).rowcount:
            for item in round.items:
                self._about(item.item_id, "INSERT OR IGNORE INTO drawn VALUES (?, ?)", round.id)
            self._changed(b"")

    def _event(self, event: DriftEvent) -> None:
        self.db.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?)", (event.episode, event.state, event.encode()))
        self._changed(b"")

    def _erase(self, digest: bytes) -> None:
        drawn_in = self.db.execute("SELECT raw FROM rounds JOIN drawn ON round = id WHERE digest = ?", (digest,))
        rounds = [Round.decode(raw) for (raw,) in drawn_in]
        self.erase_from(digest, "labels", "items", "findings", "drawn")
        for round in rounds:
            self.db.execute("UPDATE rounds SET raw = ? WHERE id = ?", (self._without_erased(round).encode(), round.id))
        self._changed(digest)

    def _without_erased(self, round: Round) -> Round:
        return round.model_copy(update={"items": [i for i in round.items if not self.is_erased(id_digest(i.item_id))]})

    def _changed(self, digest: bytes) -> None:
        self.db.execute("REPLACE INTO changes (digest) VALUES (?)", (digest,))

    def revision(self) -> int:
        """Grows with every change."""
        return int(self.db.execute("SELECT coalesce(max(revision), 0) FROM changes").fetchone()[0])

    def changed_since(self, revision: int) -> set[bytes]:
        """The digests of the ids that anything has been said about."""
        return {digest for (digest,) in self.db.execute("SELECT digest FROM changes WHERE revision > ?", (revision,))}

    def labels(self, item_id: str | None = None, round: str | None = None, criterion: str | None = None) -> list[Label]:
        """The current ones, in the order that they first came."""
        given = {"digest": item_id and id_digest(item_id), "round": round, "criterion": criterion}
        where = " AND ".join(f"{column} = :{column}" for column, value in given.items() if value is not None) or "1"
        rows = self.db.execute(f"SELECT raw FROM labels WHERE {where} ORDER BY arrived", given)
        return [Label.decode(raw) for (raw,) in rows]

    def raters(self) -> list[str]:
        """In the order of their first labels."""
        return [name for (name,) in self.db.execute("SELECT rater FROM labels GROUP BY rater ORDER BY min(arrived)")]

    def label_history(self, digest: bytes) -> list[tuple[int, Label]]:
        """One id's labels in the order of their latest change, each with its first offset."""
        rows = self.db.execute("SELECT arrived, raw FROM labels WHERE digest = ? ORDER BY updated", (digest,))
        return [(arrived, Label.decode(raw)) for arrived, raw in rows]

    def item(self, item_id: str, attempt: int | None = None) -> Item | None:
        """With no attempt, the last draft."""
        query = (
            "SELECT raw FROM items WHERE digest = ?1 AND (attempt = ?2 OR ?2 IS NULL AND last) ORDER BY attempt DESC"
        )
        row = self.db.execute(query, (id_digest(item_id), attempt)).fetchone()
        return Item.decode(row[0]) if row else None

    def items(self, item_id: str | None = None) -> list[Item]:
        where, values = ("1", ()) if item_id is None else ("digest = ?", (id_digest(item_id),))
        return [Item.decode(raw) for (raw,) in self.db.execute(f"SELECT raw FROM items WHERE {where}", values)]

    def findings(self, item_id: str) -> list[Finding]:
        rows = self.db.execute("SELECT raw FROM findings WHERE digest = ? ORDER BY rowid", (id_digest(item_id),))
        return [Finding.decode(raw) for (raw,) in rows]

    def is_under_review(self, item_id: str) -> bool:
        """Whether any draft of it was drawn or labelled."""
        query = "SELECT 1 FROM drawn WHERE digest = ?1 UNION ALL SELECT 1 FROM labels WHERE digest = ?1 LIMIT 1"
        return self.db.execute(query, (id_digest(item_id),)).fetchone() is not None

    def rounds(self, skip: int = 0) -> list[Round]:
        """Oldest first."""
        rows = self.db.execute("SELECT raw FROM rounds ORDER BY rowid LIMIT -1 OFFSET ?", (skip,))
        return [Round.decode(raw) for (raw,) in rows]

    def round(self, id: str) -> Round | None:
        row = self.db.execute("SELECT raw FROM rounds WHERE id = ?", (id,)).fetchone()
        return Round.decode(row[0]) if row else None

    def events(self) -> list[DriftEvent]:
        """Oldest first, each once."""
        return [DriftEvent.decode(raw) for (raw,) in self.db.execute("SELECT raw FROM events ORDER BY rowid")]

    def open_episodes(self) -> list[DriftEvent]:
        latest = {event.episode: event for event in self.events()}
        return [event for event in latest.values() if event.state == "drifted"]

    def frozen_runs(self, criterion: str, judge: str, version: int) -> list[FrozenSetRun]:
        """The first and the latest, or the only one, or none."""
        query = "SELECT raw FROM frozen WHERE criterion = ? AND judge = ? AND version = ? ORDER BY at {} LIMIT 1"
        ends = [self.db.execute(query.format(way), (criterion, judge, version)).fetchone() for way in ("ASC", "DESC")]
        return [FrozenSetRun.decode(row[0]) for row in dict.fromkeys(ends) if row]
