"""jurat dead-letters list|replay"""

import sys
from collections.abc import AsyncIterator, Sequence
from typing import Annotated

from jurat.cli.connect import connect
from jurat.cli.options import (
    Config,
    about,
    command,
    flag,
    text,
)
from jurat.cli.output import print_json, print_table
from schemas.dead_letters import DeadLetter, Replayed
from schemas.errors import BadInput
from schemas.settings import load_settings
from schemas.topics import Topic
from workers.stream.dead_letter_index import DeadLetterIndex, Indexed
from workers.stream.kafka import Kafka, Outgoing

_REPLAY_BATCH = 200
app = command("dead-letters")


Ids = Annotated[str, about("ID", "only these ids", name="ID")]
Cause = Annotated[str, text("only those whose cause contains this")]
All = Annotated[bool, flag("include those that were replayed before")]


@app.command(name="list", help="Show what was set aside, and why.")
async def list_letters(
    *ids: Ids,
    cause: Cause = "",
    all: All = False,
    json: Annotated[bool, flag("print JSON, with the original input")] = False,
    config: Config = None,
) -> None:
    async with connect(load_settings(config)) as process:
        letters = [letter async for _, letter in _chosen(process.kafka, ids, cause, all)]
    if json:
        print_json(letters)
    elif letters:
        rows = ((f"{each.at:%Y-%m-%d %H:%M:%S}", each.id, each.source.role, each.cause) for each in letters)
        print_table(("time (UTC)", "id", "role", "cause"), rows)
    else:
        print("No dead letters.", file=sys.stderr)


@app.command(help="Send the original input in again, once.")
async def replay(*ids: Ids, cause: Cause = "", all: All = False, config: Config = None) -> None:
    async with connect(load_settings(config)) as process:
        await _replay(process.kafka, _chosen(process.kafka, ids, cause, all), ids)


async def _chosen(
    kafka: Kafka, ids: Sequence[str], cause: str, replayed_too: bool
) -> AsyncIterator[tuple[Indexed, DeadLetter]]:
    index = DeadLetterIndex(kafka)
    wanted = [
        each
        for each in await index.refresh()
        if (not ids or each.id in ids) and (replayed_too or not index.replayed(each))
    ]
    async for indexed, letter in index.read(wanted):
        if cause.lower() in letter.cause.lower():
            yield indexed, letter


async def _replay(kafka: Kafka, chosen: AsyncIterator[tuple[Indexed, DeadLetter]], ids: Sequence[str]) -> None:
    inputs: list[Outgoing] = []
    marks: list[Replayed] = []
    sent = left = 0

    async def flush() -> None:
        await kafka.deliver(inputs)
        await kafka.publish_all(Topic.REPLAYS, marks)
        inputs.clear()
        marks.clear()

    async for indexed, letter in chosen:
        original = letter.original_bytes()
        if original is None or letter.truncated:
            left += 1
            continue
        inputs.append(Outgoing(Topic(letter.replay_to), original, letter.id.encode() if letter.id else None))
        marks.append(Replayed(partition=0, offset=indexed.offset))
        sent += 1
        if len(inputs) == _REPLAY_BATCH:
            await flush()
    await flush()
    if ids and not sent + left:
        raise BadInput(f"no dead letter of {', '.join(ids)} is waiting; --all includes those replayed before")
    print(f"Replayed {sent:,}." + (f" Left {left:,} with no whole input to send." if left else ""))
