"""jurat dead-letters list|replay"""

import argparse
import sys
from collections.abc import AsyncIterator

from jurat.connect import connect
from jurat.output import print_json, print_table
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


async def run(args: argparse.Namespace) -> int:
    async with connect(load_settings(args.config)) as runtime:
        letters = _chosen(runtime.kafka, args)
        if args.action == "replay":
            return await _replay(runtime.kafka, letters, args)
        if args.json:
            print_json([letter async for _, letter in letters])
        elif rows := [
            (f"{each.at:%Y-%m-%d %H:%M:%S}", each.id, each.source.role, each.cause) async for _, each in letters
        ]:
            print_table(("time (UTC)", "id", "role", "cause"), rows)
        else:
            print("No dead letters.", file=sys.stderr)
    return 0


async def _chosen(kafka: Kafka, args: argparse.Namespace) -> AsyncIterator[tuple[Entry, DeadLetter]]:
    """A record that was set aside twice, because a worker died before its commit, is given once."""
    replayed = set() if args.all else {Replayed.decode(each.value).offset async for each in kafka.read(Topic.REPLAYS)}
    sources = set()
    async for entry in kafka.read(Topic.DEAD_LETTERS):
        try:
            letter = DeadLetter.decode(entry.value)
        except BadInput:
            continue
        repeat = letter.source in sources
        sources.add(letter.source)
        wanted = (not args.ids or letter.id in args.ids) and (args.cause or "").lower() in letter.cause.lower()
        if wanted and not repeat and entry.offset not in replayed:
            yield entry, letter


async def _replay(kafka: Kafka, letters: AsyncIterator[tuple[Entry, DeadLetter]], args: argparse.Namespace) -> int:
    inputs: list[Outgoing] = []
    marks: list[Replayed] = []
    replayed = skipped = 0

    async def flush() -> None:
        await kafka.deliver(inputs)
        await kafka.publish_all(Topic.REPLAYS, marks)
        inputs.clear()
        marks.clear()

    async for entry, letter in letters:
        original = letter.original_bytes()
        if original is None or letter.truncated:
            skipped += 1
            continue
        inputs.append(Outgoing(Topic(letter.replay_to), original, entry.key))
        marks.append(Replayed(partition=entry.partition, offset=entry.offset))
        replayed += 1
        if len(inputs) == _REPLAY_BATCH:
            await flush()
    await flush()
    if args.ids and not replayed + skipped:
        raise BadInput(f"no dead letter of {', '.join(args.ids)} is waiting; --all includes those replayed before")
    print(f"Replayed {replayed:,}." + (f" Left {skipped:,} with no whole input to send." if skipped else ""))
    return 0
