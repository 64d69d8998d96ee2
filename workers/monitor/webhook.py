"""Posting each drift event to a webhook, in the shape that Slack's incoming webhooks take."""

import asyncio
import html
import logging
from contextlib import suppress
from datetime import timedelta

import aiohttp
from aiokafka import errors

from schemas.drift import DriftEvent
from schemas.errors import BadInput
from schemas.topics import Topic
from workers.monitor import metrics
from workers.runtime.clock import Clock
from workers.stream.batches import group_options
from workers.stream.kafka import Kafka

log = logging.getLogger(__name__)

_WAITS = (0, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300)
_STALE = timedelta(days=1)
"""A webhook that is set up today is not told of last month."""


async def post_events(kafka: Kafka, url: str, now: Clock) -> None:
    """A consumer group remembers what was posted. Only a crash between the post and its commit repeats one."""
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(10), trust_env=True) as session,
        kafka.consumer(**group_options(kafka, "webhook")) as consumer,
    ):
        consumer.subscribe([kafka.name(Topic.DRIFT)])
        while True:
            entry = await consumer.getone()
            with suppress(BadInput):
                event = DriftEvent.decode(entry.value)
                if now() - event.at < _STALE:
                    await _post(session, url, event)
            with suppress(errors.KafkaError):
                await consumer.commit()


async def _post(session: aiohttp.ClientSession, url: str, event: DriftEvent) -> None:
    def text(value: object) -> str:
        # Slack reads <…> as a mention or a link, and asks for exactly these three characters to be escaped.
        return html.escape(str(value), quote=False)

    facts = event.model_dump(mode="json", exclude={"summary"})
    facts |= {name: text(facts[name]) for name in ("criterion", "judge") if facts[name]}
    body = {"text": f"Jurat, {event.state}: {text(event.summary)}", "mrkdwn": False, "event": facts}
    cause = ""
    for wait in _WAITS:
        await asyncio.sleep(wait)
        try:
            async with session.post(url, json=body, allow_redirects=False) as response:
                if response.status < 300:
                    return
                cause = f"HTTP {response.status}"
                if response.status < 500 and response.status not in (408, 429):
                    break
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    await asyncio.sleep(min(int(asked), _WAITS[-1]))
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's text would quote the URL, which is a secret.
            cause = type(error).__name__
    metrics.WEBHOOK_FAILURES.inc()
    log.error("the webhook did not take a drift event (%s); check monitor.webhook_url", cause)
