"""How a command opens the running installation."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from jurat.cli.connect import connect
from jurat.cli.process import Process
from jurat.cli.versions import open_rubrics
from schemas.settings import load_settings


@asynccontextmanager
async def open_installation(
    config: Path | None, to_judge: bool = False, any_installation: bool = False
) -> AsyncIterator[Process]:
    """A process with no models, whose rubrics are ready to read. See `connect` and `open_rubrics` for the flags."""
    async with connect(load_settings(config), any_installation=any_installation) as process:
        await open_rubrics(process, to_judge)
        yield process
