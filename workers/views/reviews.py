"""Labels, the drafts that they are about, review rounds and drift events: what is kept for ever."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

from monitoring.scorecard.drafts import Drafts, Reference
from monitoring.scorecard.join import Given, Records
from schemas.drift import DriftEvent, FrozenSetRun
from schemas.errors import BadInput
from schemas.labels import Finding, Item, Label, Round, id_digest
from schemas.topics import COPY_OF, Entry, Topic
from workers.views.guarded import GUARD_TABLES, GuardedView, erased_digest


class ReviewView(GuardedView):
    """Holds every label as it was given. Which draft a label means, and which label replaces which, is the join's."""

    version = 2
    topics = (Topic.LABELS, Topic.ITEMS, Topic.ROUNDS, Topic.DRIFT)
    schema = f"""{GUARD_TABLES}
    CREATE TABLE IF NOT EXISTS labels (digest BLOB, arrived INTEGER PRIMARY KEY, at REAL, rater TEXT, raw BLOB);
    CREATE INDEX IF NOT EXISTS labels_by_item ON labels (digest);
    CREATE INDEX IF NOT EXISTS labels_by_rater ON labels (rater);
    CREATE TABLE IF NOT EXISTS items (digest BLOB, copy TEXT, at REAL, raw BLOB, UNIQUE (digest, copy));
    CREATE TABLE IF NOT EXISTS findings (digest BLOB, at REAL, raw BLOB);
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
                    self._label(Label.admit(entry.value), entry)
                elif topic is Topic.DRIFT:
                    self._event(DriftEvent.decode(entry.value))
                else:
                    self._by_kind(topic, entry.value, entry.timestamp / 1000)
            except (BadInput, OverflowError) as error:
                self.reject(topic, entry, error)

    def _by_kind(self, topic: Topic, raw: bytes | None, at: float) -> None:
        try:
            kind = orjson.loads(raw or b"")["kind"]
        except (ValueError, KeyError, TypeError):
            kind = "item" if topic is Topic.ITEMS else "round"
        match kind:
            case "item":
                item = Item.decode(raw)
                upsert = "INSERT INTO items VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET raw = excluded.raw"
                self._about(item.item_id, upsert, f"{item.fingerprint} {item.decided_at} {item.attempt}", at, raw)
            case "finding":
                self._about(Finding.decode(raw).item_id, "INSERT INTO findings VALUES (?, ?, ?)", at, raw)
            case "round":
                self._round(Round.decode(raw))
            case "erasure":
                self._erase(erased_digest(raw))
            case "frozen_set":
                run = FrozenSetRun.decode(raw)
                row = (run.criterion, run.judge, run.rubric_version, run.at.timestamp(), raw)
                self.db.execute("INSERT OR IGNORE INTO frozen VALUES (?, ?, ?, ?, ?)", row)

    def _label(self, label: Label, entry: Entry) -> None:
        # An erasure copies the topic forward, and a copy keeps the place of its original.
        origin = dict(entry.headers).get(COPY_OF) or b""
        row = (int(origin) if origin.isdigit() else entry.offset, entry.timestamp / 1000, label.rater, label.encode())
        self._about(label.item_id, "INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?, ?)", *row)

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

    def labelled_id(self, digest: bytes) -> str | None:
        """The id with this digest, if it has a label."""
        row = self.db.execute("SELECT raw FROM labels WHERE digest = ? LIMIT 1", (digest,)).fetchone()
        return Label.decode(row[0]).item_id if row else None

    def records(self, item_id: str) -> Records:
        def rows(columns: str, table: str) -> list[Any]:
            query = f"SELECT raw, {columns} FROM {table} WHERE digest = ? ORDER BY rowid"
            return self.db.execute(query, (id_digest(item_id),)).fetchall()

        records = Records(
            [Given(Label.decode(raw), arrived, at) for raw, arrived, at in rows("arrived, at", "labels")],
            [(Item.decode(raw), at) for raw, at in rows("at", "items")],
        )
        for raw, at in rows("at", "findings"):
            records.add_finding(Finding.decode(raw), at)
        return records

    def raters(self) -> list[str]:
        """In the order of their first labels."""
        return [name for (name,) in self.db.execute("SELECT rater FROM labels GROUP BY rater ORDER BY min(arrived)")]

    def item(self, item_id: str, draft: Reference, at: datetime) -> Item | None:
        """The kept copy of the draft that a record of that time names."""
        return Drafts(self.records(item_id).items, ()).find(draft, at.timestamp()).item

    def items(self, item_id: str | None = None) -> list[Item]:
        where, values = ("1", ()) if item_id is None else ("digest = ?", (id_digest(item_id),))
        return [Item.decode(raw) for (raw,) in self.db.execute(f"SELECT raw FROM items WHERE {where}", values)]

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
