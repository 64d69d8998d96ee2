"""Decisions and outside judges' verdicts, for as long as their topics keep them."""

import asyncio
import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, cast

import orjson

from schemas import limits
from schemas.errors import BadInput
from schemas.gate import RULES_JUDGE, Decision, Tally, Verdict
from schemas.labels import id_digest
from schemas.screens import Answer
from schemas.topics import Entry, Topic, admitted_header
from workers.runtime.clock import Clock, milliseconds, moment
from workers.views.guarded import GUARD_TABLES, GuardedView, erased_digest

LOTS = 2**31 - 1
"""Each decision holds a lot below this prime, from a hash of its id, by which samples are drawn."""

SIGNALS = {
    "first_draft_fail_rate": [("decisions", "admitted", "outcome != 'served'")],
    "error_rate": [("decisions", "admitted", "0"), ("errors", "admitted", "1")],
    "confidence": [("verdicts", "admitted", "confidence")],
}
"""What can be watched with no labels: each table that a signal reads, with the SQL for a row's time and its value."""

_HOUR_MS = 3_600_000
_PRUNE_SECONDS, _PRUNED_AT_ONCE = 300, 500
_FROM_LEDGER = ("origin", b"ledger")
_MODEL_ROLES = (("role", b"judge"), ("role", b"critic"))
_AUDITED = b'"screens_said":"'
_UNLESS_ERASED = "WHERE NOT EXISTS (SELECT 1 FROM erased WHERE digest = ?1)"


class TrafficView(GuardedView):
    """Times are Kafka's timestamps, in milliseconds. `seq` counts rows in the order that they were read.

    An id can be used again once its decision has expired, so it may have several. A repeat has the same `checksum`.
    `judged` has a bit for each attempt that a judge was asked about, or for the last of several with one text.
    """

    version = 7
    topics = (Topic.DECISIONS, Topic.VERDICTS, Topic.DEAD_LETTERS, Topic.ITEMS)
    schema = f"""{GUARD_TABLES}
    CREATE TABLE IF NOT EXISTS decisions (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB, at INTEGER, generator TEXT, outcome TEXT,
        attempts INTEGER, age_days REAL, lot INTEGER, raw BLOB, admitted INTEGER, checksum INTEGER, judged INTEGER,
        UNIQUE (digest, checksum)
    );
    CREATE INDEX IF NOT EXISTS decisions_by_time ON decisions (at, outcome, attempts, age_days, lot, judged);
    CREATE INDEX IF NOT EXISTS decisions_by_admission ON decisions (admitted, outcome);
    CREATE TABLE IF NOT EXISTS tallies (
        hour INTEGER, generator TEXT, outcome TEXT, attempts INTEGER, count INTEGER,
        PRIMARY KEY (generator, outcome, attempts, hour)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS verdicts (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB, at INTEGER, confidence REAL, raw BLOB, admitted INTEGER
    );
    CREATE INDEX IF NOT EXISTS verdicts_by_item ON verdicts (digest);
    CREATE INDEX IF NOT EXISTS verdicts_by_time ON verdicts (at, confidence);
    CREATE INDEX IF NOT EXISTS verdicts_by_admission ON verdicts (admitted, confidence) WHERE confidence IS NOT NULL;
    CREATE TABLE IF NOT EXISTS audits (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB, at INTEGER, criterion TEXT, version INTEGER,
        screens_said TEXT, passed INTEGER
    );
    CREATE INDEX IF NOT EXISTS audits_by_time ON audits (at);
    CREATE TABLE IF NOT EXISTS errors (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB, at INTEGER, admitted INTEGER
    );
    CREATE INDEX IF NOT EXISTS errors_by_admission ON errors (admitted);
    CREATE INDEX IF NOT EXISTS errors_by_time ON errors (at);
    PRAGMA cache_size = -32000;
    PRAGMA wal_autocheckpoint = 16000;
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "traffic")

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        if topic is Topic.DECISIONS:
            self._decisions(entries)
        elif topic is Topic.VERDICTS:
            # The gate's own verdicts are in its decisions.
            self._verdicts([entry for entry in entries if _FROM_LEDGER not in entry.headers])
        elif topic is Topic.DEAD_LETTERS:
            failed = [entry for entry in entries if any(role in entry.headers for role in _MODEL_ROLES)]
            rows = [(id_digest((e.key or b"").decode(errors="replace")), e.timestamp, _admitted(e)) for e in failed]
            self.db.executemany(f"INSERT INTO errors SELECT NULL, ?1, ?2, ?3 {_UNLESS_ERASED}", rows)
        else:
            for entry in entries:
                with suppress(BadInput):
                    if b'"erasure"' in (entry.value or b""):
                        self._erase(erased_digest(entry.value))

    def _erase(self, digest: bytes) -> None:
        """Leaves what a view holds that read the erasure before the id's records."""
        counted = f"SELECT generator, outcome, attempts, at / {_HOUR_MS} FROM decisions WHERE digest = ?"
        its_tally = "WHERE (generator, outcome, attempts, hour) = (?, ?, ?, ?)"
        for tally in self.db.execute(counted, (digest,)).fetchall():
            self.db.execute(f"UPDATE tallies SET count = count - 1 {its_tally}", tally)
            self.db.execute(f"DELETE FROM tallies {its_tally} AND count = 0", tally)
        self.erase_from(digest, "decisions", "verdicts", "audits", "errors")

    def _decisions(self, entries: Sequence[Entry]) -> None:
        rows = []
        for entry in entries:
            try:
                rows.append(_decision_row(entry))
            except (ValueError, LookupError, TypeError, AttributeError):
                self.reject(Topic.DECISIONS, entry, "not a decision; only the ledger may write to this topic")
        before = self.last_seq("decisions")
        values = "NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11"
        self.db.executemany(f"INSERT OR IGNORE INTO decisions SELECT {values} {_UNLESS_ERASED}", rows)
        self.db.execute(
            f"""INSERT INTO tallies SELECT at / {_HOUR_MS}, generator, outcome, attempts, count(*) FROM decisions
            WHERE seq > ? GROUP BY 1, 2, 3, 4 ON CONFLICT DO UPDATE SET count = count + excluded.count""",
            (before,),
        )
        if any(_AUDITED in (entry.value or b"") for entry in entries):
            audits = [
                (
                    id_digest(decision.id),
                    milliseconds(decision.decided_at),
                    each.criterion,
                    each.rubric_version,
                    each.screens_said,
                    each.label == "pass",
                )
                for decision in self.select("seq > ? AND instr(raw, ?)", before, _AUDITED)
                for attempt in decision.attempts
                for each in attempt.verdicts
                if each.screens_said
            ]
            self.db.executemany("INSERT INTO audits VALUES (NULL, ?, ?, ?, ?, ?, ?)", audits)

    def _verdicts(self, entries: Sequence[Entry]) -> None:
        rows = []
        for entry in entries:
            raw = entry.value
            try:
                # `admit` costs several times as much, and has nothing more to say of a small, flat record.
                verdict = Verdict.decode(raw) if raw and len(raw) <= limits.REASON_BYTES else Verdict.admit(raw)
            except BadInput as error:
                self.reject(Topic.VERDICTS, entry, error)
            else:
                # An outside judge's verdict has no time of admission, and takes its place by its arrival.
                admitted = _admitted(entry) or entry.timestamp
                rows.append((id_digest(verdict.item_id), entry.timestamp, verdict.confidence, raw, admitted))
        self.db.executemany(f"INSERT INTO verdicts SELECT NULL, ?1, ?2, ?3, ?4, ?5 {_UNLESS_ERASED}", rows)

    def prune(self, before: datetime) -> bool:
        """Delete some of what is older, by whole hours. Returns whether there may be more."""
        hour = milliseconds(before) // _HOUR_MS
        with self.transaction():
            self.db.execute("DELETE FROM tallies WHERE hour < ?", (hour,))
            self.db.execute("DELETE FROM rejected WHERE timestamp < ?", (hour * _HOUR_MS,))
            old = "DELETE FROM {0} WHERE seq IN (SELECT seq FROM {0} WHERE at < ? LIMIT ?)"
            deleted = [
                self.db.execute(old.format(table), (hour * _HOUR_MS, _PRUNED_AT_ONCE)).rowcount
                for table in ("decisions", "verdicts", "audits", "errors")
            ]
        return _PRUNED_AT_ONCE in deleted

    async def keep_pruning(self, retention: timedelta, now: Clock) -> None:
        while True:
            # The first wait gives the monitor time to archive what was labelled while it was away.
            await asyncio.sleep(_PRUNE_SECONDS)
            while self.prune(now() - retention):
                await asyncio.sleep(0.02)

    def last_seq(self, table: str) -> int:
        row = self.db.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()
        return int(row[0]) if row else 0

    def digests_between(self, table: str, after: int, up_to: int) -> set[bytes]:
        rows = self.db.execute(f"SELECT digest FROM {table} WHERE seq > ? AND seq <= ?", (after, up_to))
        return {digest for (digest,) in rows}

    def newest(self, signal: str, after: int, up_to: int) -> int | None:
        """The latest time in a range at which a signal has a value."""
        return max((at for at, _ in self.latest(signal, after, up_to, 1)), default=None)

    def latest(self, signal: str, after: int, up_to: int, limit: int) -> list[tuple[int, float]]:
        """A signal's times and values in a range of time: the newest `limit` of each table, in no order."""
        query = "SELECT {1}, {2} FROM {0} WHERE {1} > ? AND {1} <= ? AND ({2}) IS NOT NULL ORDER BY {1} DESC LIMIT ?"
        return [row for part in SIGNALS[signal] for row in self.db.execute(query.format(*part), (after, up_to, limit))]

    def admitted(self, id: str) -> int | None:
        row = self.db.execute("SELECT admitted FROM decisions WHERE digest = ?", (id_digest(id),)).fetchone()
        return None if row is None else cast(int | None, row[0])

    def raw_decision(self, id: str, since: datetime | None = None) -> bytes | None:
        """The id's latest, unless that is older than `since`."""
        query = "SELECT raw FROM decisions WHERE digest = ? AND +at >= ? ORDER BY +at DESC, seq DESC LIMIT 1"
        row = self.db.execute(query, (id_digest(id), milliseconds(since))).fetchone()
        return bytes(row[0]) if row else None

    def decision(self, id: str) -> Decision | None:
        """The id's latest."""
        return next(reversed(self.decisions(id)), None)

    def decisions(self, id: str) -> list[Decision]:
        """Oldest first."""
        return self.select("digest = ? ORDER BY +at, seq", id_digest(id))

    def recent(self, limit: int) -> list[Decision]:
        """Newest first."""
        return self.select("1 ORDER BY at DESC LIMIT ?", limit)

    def newest_first(self, since: datetime | None) -> Iterator[Decision]:
        """Each is read only when it is wanted."""
        return self._read("at > ? ORDER BY at DESC", milliseconds(since))

    def audits(self, criterion: str, versions: Sequence[int], since: datetime, limit: int) -> list[tuple[Answer, bool]]:
        """Of the latest audited drafts, oldest first: what the screens said, and whether the judge passed it."""
        query = """SELECT screens_said, passed FROM audits WHERE at > ? AND criterion = ?
            AND version IN (SELECT value FROM json_each(?)) ORDER BY at DESC, seq DESC LIMIT ?"""
        rows = self.db.execute(query, (milliseconds(since), criterion, orjson.dumps(versions).decode(), limit))
        return [(said, bool(passed)) for said, passed in rows][::-1]

    def has_decided(self, count: int, since: datetime | None) -> bool:
        """Whether at least this many decisions have been made since then."""
        return bool(self.select("at > ? LIMIT 1 OFFSET ?", milliseconds(since), count - 1))

    def share_between(self, after: int, up_to: int, share: float, limit: int) -> list[Decision]:
        """The latest of a share of the decisions in a range of `seq`, chosen by a hash of their ids."""
        return self.select(
            "seq > ? AND seq <= ? AND lot < ? ORDER BY seq DESC LIMIT ?", after, up_to, share * LOTS, limit
        )

    def select(self, where: str, *values: Any) -> list[Decision]:
        return list(self._read(where, *values))

    def _read(self, where: str, *values: Any) -> Iterator[Decision]:
        for raw, at in self.db.execute(f"SELECT raw, at FROM decisions WHERE {where}", values):
            with suppress(BadInput):
                decision = Decision.decode(raw)
                dated = "decided_at" in decision.model_fields_set
                yield decision if dated else decision.model_copy(update={"decided_at": moment(at)})

    def verdicts(self, id: str) -> list[tuple[Verdict, float]]:
        """Those that came with no decision, oldest first, each with its time in seconds."""
        rows = self.db.execute("SELECT raw, at FROM verdicts WHERE digest = ? ORDER BY seq", (id_digest(id),))
        return [(Verdict.decode(raw), at / 1000) for raw, at in rows]

    def first_decided_after(self, since: datetime | None) -> datetime | None:
        (at,) = self.db.execute("SELECT min(at) FROM decisions WHERE at > ?", (milliseconds(since),)).fetchone()
        return None if at is None else moment(at)

    def tallies(self, since: datetime | None = None) -> list[Tally]:
        """Counted by whole hours, from the first that begins at or after `since`."""
        query = "SELECT generator, outcome, attempts, sum(count) FROM tallies WHERE hour >= ? GROUP BY 1, 2, 3"
        rows = self.db.execute(query, (math.ceil(milliseconds(since) / _HOUR_MS),))
        return [Tally(generator or None, *rest) for generator, *rest in rows]


def _decision_row(entry: Entry) -> tuple[Any, ...]:
    """Every decision passes through here, so it is parsed but not validated."""
    fields = orjson.loads(entry.value or b"")
    digest, attempts, added = id_digest(fields["id"]), len(fields["attempts"]), fields.get("item_added_at")
    if fields["outcome"] not in ("served", "revised", "dropped") or not 0 < attempts <= limits.REVISIONS + 1:
        raise ValueError
    age = (entry.timestamp / 1000 - datetime.fromisoformat(added).timestamp()) / 86_400 if added else None
    generator, lot = str(fields.get("generator") or ""), int.from_bytes(digest[:8]) % LOTS
    return (
        digest,
        entry.timestamp,
        generator,
        fields["outcome"],
        attempts,
        age,
        lot,
        entry.value,
        _admitted(entry),
        zlib.crc32(entry.value or b""),
        sum({each["text"]: 1 << n for n, each in enumerate(fields["attempts"]) if not _broke_a_rule(each)}.values()),
    )


def _broke_a_rule(attempt: dict[str, Any]) -> bool:
    return bool(attempt["verdicts"]) and attempt["verdicts"][0]["judge"] == RULES_JUDGE


def _admitted(entry: Entry) -> int | None:
    """None without the header. Such a decision, as those of 0.1.0 are, cannot be put in order and enters no signal."""
    return next((int(time) for _, time in admitted_header(entry) if time.isdigit() and len(time) < 19), None)
