"""jurat status"""

import asyncio

from jurat.cli.connect import connect
from jurat.cli.options import Config, Json, command
from jurat.cli.output import print_json, print_table, printable
from jurat.report.wording import duration
from schemas.settings import load_settings
from workers.rubrics.notices import waits_for_approval
from workers.stream.status import Status, read_status

app = command("status")


@app.default
async def run(*, json: Json = False, config: Config = None) -> None:
    async with connect(load_settings(config)) as process:
        status, history = await asyncio.gather(read_status(process.kafka), process.rubrics.follower.ready())
    waiting = [waits_for_approval(process.rubrics, version) for version in history.candidates()]
    if json:
        print_json(dict(status) | {"waiting": waiting})
    else:
        _print(status)
        for line in waiting:
            print(printable(line))


def _print(status: Status) -> None:
    print_table(
        ("role", "workers ", "lag ", "oldest ", "per second ", "drains in ", "state"),
        (
            (
                each.role,
                each.workers,
                "-" if each.lag is None else f"{each.lag:,}",
                duration(each.oldest_seconds),
                "-" if each.per_second is None else f"{each.per_second:,.1f}",
                duration(each.drain_seconds if each.lag else None),
                "not running" if not each.workers else "paused" if each.paused else "running",
            )
            for each in status.roles
        ),
    )
    if status.models:
        print()
        print_table(
            (
                "model",
                "in flight ",
                "limit, all processes ",
                "calls ",
                "prompt tokens ",
                "cached ",
                "completion ",
                "cost ",
            ),
            (
                (
                    name,
                    each.in_flight,
                    each.limit,
                    *(
                        f"{count:,}"
                        for count in (each.calls, each.prompt_tokens, each.cached_tokens, each.completion_tokens)
                    ),
                    f"{each.cost:,.2f}",
                )
                for name, each in status.models.items()
            ),
        )
    print()
    if status.spend:
        print(f"Spend: {status.spend.summary}")
    for cause in dict.fromkeys(each.paused for each in status.roles if each.paused):
        print(f"{', '.join(each.role for each in status.roles if each.paused == cause)}: {printable(cause)}")
    for topic, count in status.expired.items():
        print(f"Expired unread: {count:,} on {topic}")
    print(f"Dead letters: {status.dead_letters:,}" + (" (`jurat dead-letters list`)" if status.dead_letters else ""))
