"""jurat erase ID…"""

from typing import Annotated

from jurat.cli.connect import connect
from jurat.cli.options import (
    Config,
    Json,
    about,
    command,
)
from jurat.cli.output import print_json
from schemas.errors import BadInput
from schemas.settings import load_settings
from workers.archive.erase import erase, erase_from_disk

app = command(
    "erase",
    "This cannot be undone, and the id is ignored from then on. Workers may keep running. If it is "
    "interrupted, run it again.",
)


@app.default
async def run(
    ids: Annotated[list[str], about("ID", "ids of explanations, benchmark items or pairs")],
    /,
    *,
    json: Json = False,
    config: Config = None,
) -> None:
    settings = load_settings(config)
    if not all(ids):
        raise BadInput("an id is empty")
    async with connect(settings) as process:
        erased, found = await erase(process.kafka, set(ids))
        on_disk = (name for name in ("reviews", "traffic", "votes") if any(process.views_dir.glob(f"{name}.v*.sqlite")))
        await erase_from_disk(settings, [getattr(process, name) for name in on_disk], erased)
    if json:
        print_json({"records": found})
        return
    counts = ", ".join(f"{count:,} on {topic}" for topic, count in found.items() if count)
    print(f"Erased records: {counts}." if counts else "No record on the topics that never expire had that id.")
    print(
        f"Copies on the other topics expire within {settings.kafka.retention_days + 8:g} days of their submission. "
        "Earlier backups and exports are not changed."
    )
