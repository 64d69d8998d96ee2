"""jurat backup FILE"""

from pathlib import Path
from typing import Annotated

from jurat.cli.connect import connect
from jurat.cli.options import (
    Config,
    Json,
    about,
    command,
)
from jurat.cli.output import print_json, print_table
from schemas.errors import BadInput
from schemas.settings import load_settings
from schemas.topics import PERMANENT
from workers.archive.backup import save

app = command(
    "backup",
    "Saves labels, items, rounds, drift, rubrics, tokens' hashes and votes. Workers may keep running.",
)


@app.default
async def run(
    file: Annotated[Path, about("FILE", "JSON Lines; gzipped if the name ends in .gz")],
    /,
    *,
    json: Json = False,
    config: Config = None,
) -> None:
    if str(file) == "-":
        raise BadInput("a backup goes to a file, not to standard output")
    async with connect(load_settings(config)) as process:
        counts = await save(process.kafka, file)
    saved = {topic: counts[topic] for topic in sorted(PERMANENT)}
    if json:
        print_json({"records": saved})
    else:
        print_table(("topic", "records saved "), saved.items())
