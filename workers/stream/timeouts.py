"""How long Kafka is waited for: briefly for one node, so that others take over, and for ever for a leader."""

import asyncio
import math
from typing import Any

import aiokafka.client
from aiokafka import AIOKafkaProducer
from aiokafka.conn import create_conn

from schemas.settings.kafka import KafkaSettings

CONNECT_SECONDS = 5


def answer_seconds(settings: KafkaSettings) -> float:
    """For one request. The slowest is to join a group, which the broker may hold for a session's length."""
    return settings.session_timeout_seconds + CONNECT_SECONDS


async def _connect(*args: Any, **options: Any) -> Any:
    async with asyncio.timeout(CONNECT_SECONDS):
        return await create_conn(*args, **options)


def limit_connecting() -> None:
    """aiokafka has no setting for this. It waits as long as for a request, and opens no other connection meanwhile."""
    aiokafka.client.create_conn = _connect


def never_expire(producer: AIOKafkaProducer) -> None:
    """aiokafka drops a batch that waits for a leader, and the gap in its sequence numbers then ends the producer."""
    producer._message_accumulator._batch_ttl = math.inf
