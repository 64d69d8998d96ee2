"""jurat submit FILE [--wait]"""

import asyncio
import logging
import sys
from contextlib import aclosing
from typing import Annotated

from pydantic_core import to_json

from jurat.cli.connect import connect
from jurat.cli.options import (
    NO_COLUMNS,
    Columns,
    Config,
    ExplanationsFile,
    about,
    command,
    flag,
)
from jurat.cli.output import print_line
from jurat.files import read_explanations
from schemas.dead_letters import ERASED
from schemas.errors import BadInput
from schemas.gate import Decision, Explanation
from schemas.settings import load_settings
from workers.gate.submission import submit, submit_and_wait
from workers.stream.dead_letter_index import DeadLetterIndex
from workers.stream.dead_letters import Erased
from workers.stream.kafka import Kafka
from workers.stream.status import read_status

log = logging.getLogger(__name__)
app = command(
    "submit",
    "A file with a bad row is refused whole. Submitting a file again is safe: a repeat is a no-op.",
)


@app.default
async def run(
    file: ExplanationsFile,
    /,
    *,
    wait: Annotated[bool, flag('print each decision, or {"id", "error"}, in input order')] = False,
    timeout: Annotated[float, about("SECONDS", "stop waiting after this long with no decision")] = 600,
    columns: Columns = NO_COLUMNS,
    config: Config = None,
) -> int:
    settings = load_settings(config)
    rows = [row for _, _, row in read_explanations(file, columns)]
    if problems := [str(row) for row in rows if isinstance(row, BadInput)]:
        more = [f"and {len(problems) - 10} more"] if len(problems) > 10 else []
        raise BadInput("\n".join([*problems[:10], *more, "Nothing was published."]))
    explanations = [row for row in rows if isinstance(row, Explanation)]
    if not explanations:
        raise BadInput(f"{file} holds no explanations")
    async with connect(settings) as process:
        erased = (await process.rubrics.follower.ready()).erased
        if wait:
            process.runtime.spawn(_say_why_slow(process.kafka))
            return await _print_endings(process.kafka, explanations, erased, timeout)
        refused = {each.id for each in explanations if erased(each.id)}
        await submit(process.kafka, kept := [each for each in explanations if each.id not in refused])
    for id in sorted(refused):
        print(f"{id!r}: {ERASED}", file=sys.stderr)
    print(f"Published {len(kept):,} to {settings.kafka.prefix}.explanations", file=sys.stderr)
    return 1 if refused else 0


async def _print_endings(kafka: Kafka, explanations: list[Explanation], erased: Erased, patience: float) -> int:
    ended: dict[int, Decision | str] = {index: ERASED for index, each in enumerate(explanations) if erased(each.id)}
    sent = [index for index in range(len(explanations)) if index not in ended]
    errors = 0
    async with aclosing(submit_and_wait(kafka, [explanations[index] for index in sent])) as endings:
        for index, explanation in enumerate(explanations):
            try:
                while index not in ended:
                    place, ending = await asyncio.wait_for(anext(endings), patience)
                    ended[sent[place]] = ending
            except TimeoutError:
                late = f"no decision within {patience:g} s; it is still on its way (see `jurat status`)"
                ended = dict.fromkeys(range(index, len(explanations)), late) | ended
            ending = ERASED if erased(explanation.id) else ended[index]
            del ended[index]
            errors += isinstance(ending, str)
            print_line(to_json({"id": explanation.id, "error": ending} if isinstance(ending, str) else ending))
    return 1 if errors else 0


async def _say_why_slow(kafka: Kafka) -> None:
    said, letters = set(), DeadLetterIndex(kafka)
    while True:
        await asyncio.sleep(10)
        for role in (await read_status(kafka, letters)).roles:
            if role.paused and (role.role, role.paused) not in said:
                said.add((role.role, role.paused))
                log.warning("%s is waiting: %s", role.role, role.paused)
