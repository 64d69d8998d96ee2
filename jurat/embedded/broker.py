"""Real Apache Kafka as a child process: one node, on loopback, with its data in a folder."""

import asyncio
import base64
import logging
import os
import re
import socket
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import IO

from jurat.embedded.child import Child, run_child, wait_for_line
from jurat.embedded.claim import START_SECONDS, AlreadyRunning, claim, find_broker
from jurat.embedded.extra import require_extra
from jurat.embedded.jars import fetch_jars, pinned_jars
from jurat.embedded.java import find_java
from schemas import limits
from schemas.errors import BadInput, Unavailable

__all__ = ["AlreadyRunning", "Broker", "find_broker", "run_broker"]

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
USUAL_PORT = 9092
JAVA_OPTIONS = [
    "-Xms96m",
    "-Xmx1g",
    "-XX:+ExitOnOutOfMemoryError",
    # The simple collector and compiler start sooner, and leave the cores to the workers.
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSS",
]


@dataclass(frozen=True)
class Broker(Child):
    bootstrap: str
    log_file: Path


@asynccontextmanager
async def run_broker(
    directory: Path,
    port: int | None = None,
    properties: Mapping[str, str] | None = None,
    format_options: Sequence[str] = (),
) -> AsyncIterator[Broker]:
    """Run the broker until the block ends: on `port`, else on the first free of 9092, its last port and any other.

    `properties` override Kafka's settings, except that listeners are added to the built-in ones.
    `format_options` go to Kafka's storage tool when the folder is new; `--add-scram` is one.
    """
    require_extra("broker", ["jgo", "platformdirs"], otherwise="set kafka.bootstrap to a broker of your own")
    directory = directory.absolute()
    log_file = directory / "broker.log"
    async with claim(directory) as held:
        chosen = _client_port(port, USUAL_PORT, held.last_port)
        java = [str(find_java()), *JAVA_OPTIONS, "-cp", f"{await fetch_jars(pinned_jars())}/*"]
        log.info("Starting the embedded Kafka broker in %s", directory)
        inherited = [held.data_lock.fileno()]
        # Another process can take a free port in the seconds before Kafka binds it.
        for _ in range(3):
            (directory / "server.properties").write_text(_configuration(chosen, properties or {}))
            with log_file.open("w+b") as output:
                if not (directory / "data" / "meta.properties").exists():
                    command = [*java, *_format_arguments(), *format_options]
                    async with run_child(command, output=output, cwd=directory, keep_open=inherited) as tool:
                        if await tool.wait():
                            break
                command = [*java, "kafka.Kafka", "server.properties"]
                async with run_child(command, output=output, cwd=directory, keep_open=inherited) as kafka:
                    if await _started(kafka, output):
                        held.announce(f"{HOST}:{chosen}")
                        yield Broker(kafka, f"{HOST}:{chosen}", log_file)
                        return
            if "BindException" not in log_file.read_text(errors="replace"):
                break
            chosen = _client_port(port)
        causes = re.findall(r"^\S.*(?:Exception|Error)\b.*", log_file.read_text(errors="replace"), re.MULTILINE)
        raise Unavailable(f"the embedded broker did not start{f': {causes[-1]}' if causes else ''}; see {log_file}")


async def _started(kafka: asyncio.subprocess.Process, output: IO[bytes]) -> bool:
    try:
        return bool(await asyncio.wait_for(wait_for_line(kafka, output, "Kafka Server started"), START_SECONDS))
    except TimeoutError:
        return False


def _format_arguments() -> list[str]:
    cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
    return ["kafka.tools.StorageTool", "format", "--config=server.properties", f"--cluster-id={cluster}"]


def _configuration(port: int, extra: Mapping[str, str]) -> str:
    # A fixed list of voters, unlike `format --standalone`, lets the controller's port change between starts.
    controller = f"{HOST}:{_free_port(0)}"
    listeners = {
        "listeners": f"PLAINTEXT://{HOST}:{port},CONTROLLER://{controller}",
        "advertised.listeners": f"PLAINTEXT://{HOST}:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    }
    values = {
        "controller.quorum.voters": f"1@{controller}",
        "message.max.bytes": limits.MESSAGE_BYTES,
        **extra,
        **{key: f"{ours},{extra[key]}" if key in extra else ours for key, ours in listeners.items()},
    }
    fixed = (files(__package__) / "broker.properties").read_text(encoding="utf-8")
    return fixed + "".join(f"{key}={value}\n" for key, value in values.items())


def _client_port(named: int | None, *preferred: int) -> int:
    if named is None:
        for port in preferred:
            with suppress(OSError):
                return _free_port(port)
    try:
        return _free_port(named or 0)
    except OSError as error:
        raise BadInput(f"the broker cannot listen on port {named}: {os.strerror(error.errno or 0)}") from None


def _free_port(port: int) -> int:
    with socket.create_server((HOST, port)) as probe:
        return int(probe.getsockname()[1])
