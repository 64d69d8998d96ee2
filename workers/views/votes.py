"""Every vote, and the pairs that are open for people to vote on."""

import asyncio
import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from datetime import timedelta
from operator import attrgetter
from typing import Any, NamedTuple

import orjson

from schemas.errors import BadInput
from schemas.labels import Erasure, id_digest
from schemas.pairs import Ballots, Choice, Order, Pair, Vote, named_like_a_model
from schemas.topics import COPY_OF, Entry, Topic
from workers.runtime.clock import Clock, milliseconds
from workers.views.guarded import GUARD_TABLES, GuardedView

_SCHEMA = """
CREATE TABLE IF NOT EXISTS pairs (
    id TEXT UNIQUE, key TEXT, meeting TEXT, people INTEGER, at INTEGER, model_a TEXT, input_id TEXT, extra INTEGER,
    digest BLOB, record BLOB
);
CREATE INDEX IF NOT EXISTS pairs_by_key ON pairs (key);
CREATE INDEX IF NOT EXISTS pairs_by_people ON pairs (people, key);
CREATE INDEX IF NOT EXISTS pairs_by_meeting ON pairs (meeting, people, key);
CREATE TABLE IF NOT EXISTS votes (
    model_a TEXT, model_b TEXT, winner TEXT, rater TEXT, rater_kind TEXT, pair_id TEXT, shown TEXT, input_id TEXT,
    extra INTEGER, rerun INTEGER, by_person INTEGER, identity TEXT UNIQUE, digest BLOB
);
CREATE INDEX IF NOT EXISTS votes_by_pair ON votes (pair_id, rater);
CREATE INDEX IF NOT EXISTS votes_by_person ON votes (rater, pair_id) WHERE by_person;
"""
_PEOPLE = "(SELECT count(DISTINCT rater) FROM votes WHERE pair_id = :id AND by_person)"
_OPEN = """NOT EXISTS (SELECT 1 FROM votes WHERE pair_id = pairs.id AND rater = :rater AND by_person)
    AND key NOT IN (SELECT value FROM json_each(:skipped))"""
_BALLOTS = """
SELECT v.model_a, model_b, winner, rater, rater_kind, pair_id, shown, coalesce(v.input_id, p.input_id),
    coalesce(nullif(v.extra, 0), iif(p.model_a = v.model_a, p.extra, -p.extra), 0), rerun
FROM votes v LEFT JOIN pairs p ON p.id = v.pair_id ORDER BY v.rowid
"""

_PRUNE_SECONDS = 3600
_ballot = attrgetter(*Ballots._fields)


class Showing(NamedTuple):
    """A pair as one person sees it. Nothing here names a generator, the pair's id, or the order."""

    key: str
    prompt: str
    context: Any
    first: str
    second: str


def read_vote(raw: bytes | None) -> Vote | Erasure:
    """A record of the votes topic, or BadInput."""
    if raw and b'"kind":"erasure"' in raw:
        with suppress(BadInput):
            return Erasure.decode(raw)
    return Vote.admit(raw)


class VoteView(GuardedView):
    """The first pair of an id stands. A rater's later vote on a pair, in the same order, corrects the earlier one."""

    version = 2
    topics = (Topic.MATCHES, Topic.VOTES)
    schema = _SCHEMA + GUARD_TABLES

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        for entry in entries:
            with suppress(BadInput):
                if topic is Topic.MATCHES:
                    self._add_pair(Pair.decode(entry.value), entry)
                elif isinstance(record := read_vote(entry.value), Vote):
                    self._add_vote(record, entry)
                else:
                    self.erase_from(bytes.fromhex(record.digest), "pairs", "votes")

    def _add_pair(self, pair: Pair, entry: Entry) -> None:
        if self.is_erased(digest := id_digest(pair.id)):
            return
        self.db.execute(
            "INSERT OR IGNORE INTO pairs "
            f"VALUES (:id, :key, :meeting, {_PEOPLE}, :at, :a, :input, :extra, :digest, :record)",
            {
                "id": pair.id,
                "key": pair.fingerprint(),
                "meeting": repr(sorted((pair.model_a, pair.model_b))),
                "at": entry.timestamp,
                "a": pair.model_a,
                "input": pair.input_id(),
                "extra": len(pair.a) - len(pair.b),
                "digest": digest,
                "record": entry.value,
            },
        )

    def _add_vote(self, vote: Vote, entry: Entry) -> None:
        digest = id_digest(vote.pair_id) if vote.pair_id else None
        if digest and self.is_erased(digest):
            return
        by_person = vote.rater_kind == "person" if vote.rater_kind else not named_like_a_model(vote.rater or "")
        # With no pair or no rater, each record is a vote, and only an erasure's copy of it is the same one.
        identity: tuple[object, ...] = (dict(entry.headers).get(COPY_OF) or b"%d" % entry.offset, entry.timestamp)
        if vote.pair_id and vote.rater:
            identity = (vote.pair_id, vote.rater, by_person, vote.model_a, vote.model_b, vote.order or "ab", vote.rerun)
        self.db.execute(
            "INSERT INTO votes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (identity) DO UPDATE SET winner = excluded.winner",
            (*_ballot(vote), by_person, repr(identity), digest),
        )
        if by_person and vote.pair_id:
            self.db.execute(f"UPDATE pairs SET people = {_PEOPLE} WHERE id = :id", {"id": vote.pair_id})

    def forget_pairs_before(self, timestamp: int) -> None:
        """Texts leave the view when they leave their topic. Votes stay."""
        self.db.execute("DELETE FROM pairs WHERE at < ?", (timestamp,))

    async def keep_pruning(self, retention: timedelta, now: Clock) -> None:
        while True:
            self.forget_pairs_before(milliseconds(now() - retention))
            await asyncio.sleep(_PRUNE_SECONDS)

    def ballots(self) -> Iterator[Ballots]:
        """In arrival order. Safe in any thread."""
        with closing(self.connect()) as db:
            cursor = db.execute(_BALLOTS)
            while rows := cursor.fetchmany(512):
                yield Ballots(*zip(*rows, strict=True))

    def key_of(self, pair_id: str) -> str | None:
        """The fingerprint of the pair that holds an id."""
        row = self.db.execute("SELECT key FROM pairs WHERE id = ?", (pair_id,)).fetchone()
        return row[0] if row else None

    def is_judged(self, pair: Pair, judge: str) -> bool:
        orders = "SELECT count(DISTINCT shown) FROM votes WHERE pair_id = ? AND rater = ? AND NOT by_person"
        both = self.db.execute(orders, (pair.id, judge)).fetchone() == (2,)
        return both and self.key_of(pair.id) == pair.fingerprint()

    def next_pair(self, rater: str, votes_per_pair: int, skipped: Collection[str] = ()) -> Showing | None:
        """A pair that others began, so that agreement can be measured; else one of the least covered generators."""
        values = {"rater": rater, "wanted": votes_per_pair, "skipped": orjson.dumps(list(skipped)).decode()}
        begun = f"SELECT record FROM pairs WHERE people BETWEEN 1 AND :wanted - 1 AND {_OPEN} ORDER BY people DESC"
        if row := self.db.execute(f"{begun} LIMIT 1", values).fetchone():
            return _showing(Pair.decode(row[0]), rater)
        meetings = "SELECT meeting FROM pairs GROUP BY meeting HAVING min(people) = 0 ORDER BY sum(people), min(key)"
        fresh = f"SELECT record FROM pairs WHERE meeting = :meeting AND people = 0 AND {_OPEN} ORDER BY key LIMIT 1"
        for (meeting,) in self.db.execute(meetings).fetchall():
            if row := self.db.execute(fresh, values | {"meeting": meeting}).fetchone():
                return _showing(Pair.decode(row[0]), rater)
        return None

    def showing(self, key: str, rater: str) -> Showing | None:
        """A pair again, as this person saw it."""
        pair = self._pair(key)
        return _showing(pair, rater) if pair else None

    def vote(self, key: str, rater: str, choice: Choice) -> Vote | None:
        """The record to publish for a person's choice. None if the pair is gone."""
        pair = self._pair(key)
        return pair.vote(_order(pair, rater), choice, rater=rater, rater_kind="person") if pair else None

    def progress(self, rater: str, votes_per_pair: int) -> tuple[int, int]:
        """How many of the pairs this person has voted on, and how many more want their vote."""
        mine = "SELECT people FROM pairs WHERE id IN (SELECT pair_id FROM votes WHERE rater = ? AND by_person)"
        voted = [people for (people,) in self.db.execute(mine, (rater,))]
        (wanting,) = self.db.execute("SELECT count(*) FROM pairs WHERE people < ?", (votes_per_pair,)).fetchone()
        return len(voted), wanting - sum(people < votes_per_pair for people in voted)

    def _pair(self, key: str) -> Pair | None:
        row = self.db.execute("SELECT record FROM pairs WHERE key = ?", (key,)).fetchone()
        return Pair.decode(row[0]) if row else None


def _order(pair: Pair, rater: str) -> Order:
    """A coin that falls the same way each time, so that a reload or a correction shows the same sides."""
    return "ab" if hashlib.blake2b(pair.encode() + rater.encode()).digest()[0] % 2 else "ba"


def _showing(pair: Pair, rater: str) -> Showing:
    return Showing(pair.fingerprint(), pair.prompt or "", pair.context, *pair.shown(_order(pair, rater)))
