"""`jurat broker`: only the embedded Kafka, for roles that run as separate processes."""

import argparse
import logging
from pathlib import Path

from jurat.cli.logs import configure_logs
from jurat.embedded.broker import run_broker
from schemas.errors import BadInput, Unavailable
from schemas.settings import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="on 127.0.0.1 (default: 9092 if free, else any)")
    parser.add_argument("--dir", type=Path, metavar="D", help="where its data is kept (default: data_dir/kafka)")


async def run(args: argparse.Namespace) -> int:
    if args.port is not None and not 0 <= args.port <= 65535:
        raise BadInput("--port must be between 0 and 65535")
    settings = load_settings(args.config)
    configure_logs(settings)
    async with run_broker(args.dir or settings.data_dir / "kafka", args.port) as broker:
        logging.getLogger(__name__).info("Kafka is ready at %s. Ctrl-C stops it.", broker.bootstrap)
        print(broker.bootstrap, flush=True)
        code = await broker.exited()
    raise Unavailable(f"the embedded broker stopped with exit code {code}; see {broker.log_file}")
