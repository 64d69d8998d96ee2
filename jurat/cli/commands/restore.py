"""jurat restore FILE"""

from pathlib import Path
from typing import Annotated

from jurat.cli.connect import connect
from jurat.cli.options import (
    By,
    Config,
    Json,
    about,
    command,
)
from jurat.cli.output import print_json, print_table
from jurat.cli.tuning.names import person
from schemas.settings import load_settings
from workers.archive.backup import load
from workers.archive.restore import restore

app = command(
    "restore",
    "The topics may hold tokens and what `jurat run` writes at start-up; other records that the "
    "backup lacks are refused. If it is interrupted, run it again.",
)


@app.default
async def run(
    file: Annotated[Path, about("FILE", "from `jurat backup`, under any prefix or broker")],
    /,
    *,
    json: Json = False,
    by: By = None,
    config: Config = None,
) -> None:
    settings, backup = load_settings(config), load(file)
    async with connect(settings, any_installation=True) as process:
        restored = dict(sorted((await restore(process.kafka, process.rubrics, backup, person(by))).items()))
    if json:
        print_json({"records": restored})
    else:
        print_table(("topic", "records restored "), restored.items())
