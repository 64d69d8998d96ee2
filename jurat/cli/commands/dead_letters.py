"""jurat dead-letters list|replay"""

import argparse
import sys
from collections.abc import AsyncIterator

from jurat.cli.connect import connect
from jurat.cli.output import print_json, print_table
from schemas.dead_letters import DeadLetter, Replayed
from schemas.errors import BadInput
from schemas.settings import load_settings
from schemas.topics import Topic
from workers.stream.dead_letter_index import DeadLetterIndex, Indexed
from workers.stream.kafka import Kafka, Outgoing

_REPLAY_BATCH = 200


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="show what was set aside, and why")
    listing.add_argument("--json", action="store_true", help="print JSON, with the original input")
    replay = actions.add_parser("replay", help="send the original input in again, once")
    for action in (listing, replay):
        action.add_argument("ids", nargs="*", metavar="ID", help="only these ids")
        action.add_argument("--cause", metavar="TEXT", help="only those whose cause contains this")
        action.add_argument("--all", action="store_true", help="include those that were replayed before")


async def run(args: argparse.Namespace) -> int:
    async with connect(load_settings(args.config)) as process:
        chosen = _chosen(process.kafka, args)
        if args.action == "replay":
            return await _replay(process.kafka, chosen, args.ids)
        letters = [letter async for _, letter in chosen]
    if args.json:
        print_json(letters)
    elif letters:
        rows = ((f"{each.at:%Y-%m-%d %H:%M:%S}", each.id, each.source.role, each.cause) for each in letters)
        print_table(("time (UTC)", "id", "role", "cause"), rows)
    else:
        print("No dead letters.", file=sys.stderr)
    return 0


async def _chosen(kafka: Kafka, args: argparse.Namespace) -> AsyncIterator[tuple[Indexed, DeadLetter]]:
    index = DeadLetterIndex(kafka)
    wanted = [
        each
        for each in await index.refresh()
        if (not args.ids or each.id in args.ids) and (args.all or not index.replayed(each))
    ]
    async for indexed, letter in index.read(wanted):
        if (args.cause or "").lower() in letter.cause.lower():
            yield indexed, letter


async def _replay(kafka: Kafka, chosen: AsyncIterator[tuple[Indexed, DeadLetter]], ids: list[str]) -> int:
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
    return 0
