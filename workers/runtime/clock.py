"""The time of day, as an argument, so that a test can set it."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], datetime]
"""`schemas.record.now` is the real one."""


def milliseconds(at: datetime | None) -> int:
    """As Kafka counts time. None is before every record."""
    return int(at.timestamp() * 1000) if at else -1


def moment(at: int) -> datetime:
    return datetime.fromtimestamp(at / 1000, UTC)
