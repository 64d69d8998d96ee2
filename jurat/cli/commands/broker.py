"""`jurat broker`: only the embedded Kafka, for roles that run as separate processes."""

import logging
from pathlib import Path
from typing import Annotated

from jurat.cli.logs import configure_logs
from jurat.cli.options import (
    Config,
    about,
    command,
    whole,
)
from jurat.embedded.broker import run_broker
from schemas.errors import BadInput, Unavailable
from schemas.settings import load_settings

app = command("broker")


@app.default
async def run(
    *,
    port: Annotated[int | None, whole("on 127.0.0.1 (default: 9092 if free, else any)")] = None,
    dir: Annotated[Path | None, about("D", "where its data is kept (default: data_dir/kafka)")] = None,
    config: Config = None,
) -> None:
    if port is not None and not 0 <= port <= 65535:
        raise BadInput("--port must be between 0 and 65535")
    settings = load_settings(config)
    configure_logs(settings)
    async with run_broker(dir or settings.data_dir / "kafka", port) as broker:
        logging.getLogger(__name__).info("Kafka is ready at %s. Ctrl-C stops it.", broker.bootstrap)
        print(broker.bootstrap, flush=True)
        code = await broker.exited()
    raise Unavailable(f"the embedded broker stopped with exit code {code}; see {broker.log_file}")
