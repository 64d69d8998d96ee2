"""The topics, each stored as `<prefix>.<name>`, and what a reader is handed from one."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol


class Topic(StrEnum):
    EXPLANATIONS = "explanations"
    DRAFTS = "drafts"
    CRITIQUES = "critiques"
    PROPOSALS = "proposals"
    DECISIONS = "decisions"
    VERDICTS = "verdicts"
    DEAD_LETTERS = "dead-letters"
    REPLAYS = "replays"
    STATUS = "status"
    LABELS = "labels"
    ITEMS = "items"
    ROUNDS = "rounds"
    DRIFT = "drift"
    RUBRICS = "rubrics"
    SHADOW = "shadow"
    ACCESS = "access"
    PAIRS = "pairs"
    MATCHES = "matches"
    VOTES = "votes"


PERMANENT = frozenset({Topic.LABELS, Topic.ITEMS, Topic.ROUNDS, Topic.DRIFT, Topic.RUBRICS, Topic.ACCESS, Topic.VOTES})
"""These never expire, are never compacted, and have one partition, so every reader sees one order."""

DAY_MS = 86_400_000
LEDGER_MARGIN_MS = 7 * DAY_MS
"""How much longer proposals are kept than decisions, so that a ledger that was down can still tell a repeat."""

COPY_OF = "copy-of"
"""The header on a record that an erasure copied forward: the offset that it first had."""

SINGLE_PARTITION = PERMANENT | {Topic.DEAD_LETTERS, Topic.REPLAYS, Topic.STATUS, Topic.SHADOW}


class Entry(Protocol):
    """A record as it lies on a topic. aiokafka's ConsumerRecord is one."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]]


ADMITTED = "admitted"
"""A header: when intake let an explanation in, in milliseconds. It is passed on to the decision or the dead letter."""


def admitted_header(entry: Entry) -> list[tuple[str, bytes]]:
    """The entry's `admitted` header, if it has one, to put on the record that follows from it."""
    return [header for header in entry.headers if header[0] == ADMITTED]


class Position(NamedTuple):
    """The last entry read from a partition. Its timestamp tells a topic from a new one of the same name."""

    offset: int
    timestamp: int


class Fold(Protocol):
    """State that is built by reading topics from their start."""

    @property
    def topics(self) -> Sequence[Topic]: ...

    def positions(self) -> dict[tuple[Topic, int], Position]:
        """How far each partition has been read."""

    def apply(self, batches: Sequence[tuple[Topic, Sequence[Entry]]]) -> None:
        """Take in new entries. Each batch is from one partition, in order, and not empty."""

    def reset(self) -> None:
        """Forget everything, because the topics are not the ones that were read."""
