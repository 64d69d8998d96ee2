"""jurat dead-letters list|replay"""

import argparse
import sys
from collections.abc import AsyncIterator
from typing import NamedTuple

from jurat.cli.connect import connect
from jurat.cli.output import print_json, print_table
from schemas.dead_letters import DeadLetter, Replayed
from schemas.errors import BadInput
from schemas.settings import load_settings
from schemas.topics import Entry, Topic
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


class _Letter(NamedTuple):
    entry: Entry
    letter: DeadLetter
    replayed: bool
    repeat: bool
    """Its record was set aside before, by a worker that died before its commit."""


async def run(args: argparse.Namespace) -> int:
    async with connect(load_settings(args.config)) as process:
        chosen = _chosen(process.kafka, args)
        if args.action == "replay":
            return await _replay(process.kafka, chosen, args.ids)
        letters = [each.letter async for each in chosen if not each.repeat]
    if args.json:
        print_json(letters)
    elif letters:
        rows = ((f"{each.at:%Y-%m-%d %H:%M:%S}", each.id, each.source.role, each.cause) for each in letters)
        print_table(("time (UTC)", "id", "role", "cause"), rows)
    else:
        print("No dead letters.", file=sys.stderr)
    return 0


async def _chosen(kafka: Kafka, args: argparse.Namespace) -> AsyncIterator[_Letter]:
    replayed = {Replayed.decode(each.value).offset async for each in kafka.read(Topic.REPLAYS)}
    sources = set()
    async for entry in kafka.read(Topic.DEAD_LETTERS):
        try:
            letter = DeadLetter.decode(entry.value)
        except BadInput:
            continue
        wanted = (not args.ids or letter.id in args.ids) and (args.cause or "").lower() in letter.cause.lower()
        if wanted and (args.all or entry.offset not in replayed):
            yield _Letter(entry, letter, entry.offset in replayed, letter.source in sources)
        sources.add(letter.source)


async def _replay(kafka: Kafka, chosen: AsyncIterator[_Letter], ids: list[str]) -> int:
    inputs: list[Outgoing] = []
    marks: list[Replayed] = []
    sent = left = 0

    async def flush() -> None:
        await kafka.deliver(inputs)
        await kafka.publish_all(Topic.REPLAYS, marks)
        inputs.clear()
        marks.clear()

    async for entry, letter, replayed, repeat in chosen:
        original = letter.original_bytes()
        if original is None or letter.truncated:
            left += not repeat
            continue
        if not repeat:
            inputs.append(Outgoing(Topic(letter.replay_to), original, entry.key))
            sent += 1
        if not replayed:
            marks.append(Replayed(partition=entry.partition, offset=entry.offset))
        if len(inputs) == _REPLAY_BATCH:
            await flush()
    await flush()
    if ids and not sent + left:
        raise BadInput(f"no dead letter of {', '.join(ids)} is waiting; --all includes those replayed before")
    print(f"Replayed {sent:,}." + (f" Left {left:,} with no whole input to send." if left else ""))
    return 0
