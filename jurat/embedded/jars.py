"""Apache Kafka's jars, fetched by name from Maven Central and checked against kafka-jars.txt."""

import asyncio
import hashlib
import logging
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jurat.embedded.cache import cached
from schemas.errors import Unavailable

log = logging.getLogger(__name__)


class Jar(NamedTuple):
    group: str
    name: str
    version: str
    size: int
    sha256: str


def pinned_jars() -> list[Jar]:
    """The broker's own jar, then what it depends on."""
    jars = []
    for line in (files(__package__) / "kafka-jars.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            coordinates, size, sha256 = line.split()
            group, name, version = coordinates.split(":")
            jars.append(Jar(group, name, version, int(size), sha256))
    return jars


async def fetch_jars(jars: list[Jar]) -> Path:
    """The folder that holds these jars. Only the first call on a machine needs the network."""

    async def download(scratch: Path) -> Path:
        megabytes = sum(jar.size for jar in jars) / 1e6
        log.info("Downloading Apache Kafka %s from Maven Central, once (%.0f MB)", jars[0].version, megabytes)
        folder, at_once = scratch / "jars", asyncio.Semaphore(6)
        folder.mkdir()

        async def fetch(jar: Jar) -> None:
            async with at_once:
                file = await asyncio.to_thread(_download, jar, scratch / "maven")
            file.rename(folder / file.name)

        async with asyncio.TaskGroup() as downloads:
            for jar in jars:
                downloads.create_task(fetch(jar))
        return folder

    pins = hashlib.sha256("".join(jar.sha256 for jar in jars).encode()).hexdigest()[:8]
    return await cached(f"kafka-{jars[0].version}-{pins}", download)


def _download(jar: Jar, repository: Path) -> Path:
    # jgo would take a half-written file for a whole one, so it is given an empty repository each time.
    from jgo.config import GlobalSettings
    from jgo.maven import MavenContext

    mirrors = GlobalSettings.load().repositories or None
    maven = MavenContext(repo_cache=repository, remote_repos=mirrors, timeout=60)
    try:
        file = maven.project(jar.group, jar.name).at_version(jar.version).artifact().resolve()
    except (OSError, RuntimeError) as error:
        raise Unavailable(
            f"could not download {jar.name} {jar.version} for the embedded broker ({type(error).__name__}): "
            "check the network, or set kafka.bootstrap to a broker of your own"
        ) from error
    if hashlib.sha256(file.read_bytes()).hexdigest() != jar.sha256:
        raise Unavailable(f"the download of {jar.name} {jar.version} does not match its SHA-256, so it was discarded")
    return file
