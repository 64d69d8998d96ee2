"""jurat review start|list|export|import|close"""

import sys
from typing import Annotated

from jurat.cli.installation import open_installation
from jurat.cli.options import NO_COLUMNS, Columns, Config, Json, about, command, whole
from jurat.cli.output import print_json, print_table, printable
from jurat.cli.tuning.names import COMMAND_LINE
from jurat.console.sheets import HEADER, read_sheet, sheet_rows
from jurat.files import write_rows
from schemas.errors import BadInput
from workers.review.review_queue import Progress
from workers.review.rounds import start_round

app = command("review")


@app.command(help="Draw a round from the decisions since the last one.")
async def start(
    *,
    size: Annotated[int | None, whole("how many drafts (default: review.size)")] = None,
    raters: Annotated[int | None, whole("how many people label each (default: review.raters)")] = None,
    seed: Annotated[int | None, whole("the same decisions and seed give the same round")] = None,
    json: Json = False,
    config: Config = None,
) -> None:
    async with open_installation(config) as process:
        await process.review_queue.refresh()
        round = await start_round(process.scorecard, process.runtime.now, size, raters, seed, COMMAND_LINE)
    if json:
        print_json(round)
    else:
        print(f"{round.id}: {len(round.items):,} drafts, each for {round.raters} to label")


@app.command(name="list", help="Show the rounds and how far they have got.")
async def list_rounds(*, json: Json = False, config: Config = None) -> None:
    async with open_installation(config) as process:
        rounds = (await process.review_queue.refresh()).progress()[::-1]
    if json:
        print_json([_summary(each) for each in rounds])
    elif rounds:
        rows = (
            (
                each.round.id,
                f"{each.round.created_at:%Y-%m-%d}",
                each.round.queue.replace("_", " "),
                each.state,
                f"{each.drafts:,}",
                f"{each.answers:,} of {each.wanted:,}",
                ", ".join(each.by_rater),
            )
            for each in rounds
        )
        print_table(("round", "drawn", "queue", "state", "drafts ", "answers ", "raters"), rows)
    else:
        print("No rounds yet; `jurat review start` draws one.", file=sys.stderr)


def _summary(progress: Progress) -> dict[str, object]:
    counts = {
        name: getattr(progress, name) for name in ("state", "drafts", "finished", "answers", "wanted", "by_rater")
    }
    return progress.round.model_dump(include={"id", "queue", "cause", "created_at", "raters", "seed"}) | counts


@app.command(help="Write a round as a blind CSV sheet.")
async def export(
    round: Annotated[str | None, about("ROUND", "(default: the latest sample)")] = None,
    /,
    *,
    output: Annotated[str, about("FILE", "(default: standard output)", alias="-o")] = "-",
    config: Config = None,
) -> None:
    async with open_installation(config) as process:
        queue = await process.review_queue.refresh()
        samples = [each.id for each in queue.rounds.values() if each.queue == "sample"]
        if not (round or samples):
            raise BadInput("there is no round to export; `jurat review start` draws one")
        round_id = round or samples[-1]
        rows = await sheet_rows(queue, round_id, process.rubrics.history.live)
        write_rows(output, rows, HEADER, as_csv=True)
    print(f"Wrote {len(rows):,} rows of {printable(round_id)}. Give each rater a copy of their own.", file=sys.stderr)


@app.command(name="import", help="Publish the labels in a sheet that was filled in.")
async def import_sheet(
    file: Annotated[str, about("FILE", "a sheet from `review export`")],
    /,
    *,
    rater: Annotated[str | None, about("NAME", "for rows whose rater column is empty")] = None,
    columns: Columns = NO_COLUMNS,
    config: Config = None,
) -> None:
    async with open_installation(config) as process:
        sheet = read_sheet(file, await process.review_queue.refresh(), process.rubrics.history.live, rater, columns)
        print(printable((await sheet.publish(process.scorecard)).summary()))


@app.command(help="Hand out no more of a round.")
async def close(
    round: Annotated[str, about("ROUND", "as `review list` names it")], /, *, config: Config = None
) -> None:
    async with open_installation(config) as process:
        await (await process.review_queue.refresh()).close(round, COMMAND_LINE)
    print(f"Closed {printable(round)}. Its labels still count.")
