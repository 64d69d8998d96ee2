"""A real model behind the OpenAI API, as a child process on loopback."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from jurat.embedded import llama
from jurat.embedded.cache import cached
from jurat.embedded.child import Child, run_child, wait_for_line, written
from jurat.embedded.extra import require_extra
from schemas.errors import BadInput, Unavailable
from schemas.settings import Settings
from schemas.settings.models import ModelSettings

log = logging.getLogger(__name__)

SLOWEST_TOKENS_PER_SECOND = 10
"""A call is given time for every slot to be filled at this rate."""
_OTHERWISE = "set models.default.base_url to an OpenAI-compatible server"


@dataclass(frozen=True)
class ModelServer(Child):
    settings: ModelSettings


@asynccontextmanager
async def run_model(settings: Settings) -> AsyncIterator[ModelServer]:
    """Serve the model of [embedded] until the block ends, on a free port and behind a key made for this run."""
    require_extra("model", ["xllamacpp", "gguf", "huggingface_hub", "platformdirs"], otherwise=_OTHERWISE)
    embedded, key = settings.embedded, secrets.token_urlsafe(24)
    name = embedded.name
    file = _checked(embedded.model) if isinstance(embedded.model, Path) else await _converted(name)
    log.info("Starting the embedded model, %s", name)
    command = _python(llama.__name__, embedded.model_copy(update={"model": file}).model_dump_json())
    with tempfile.TemporaryFile("a+b") as output:
        async with run_child(command, output=output, environment={llama.KEY_VARIABLE: key}) as child:
            if not (ready := await wait_for_line(child, output, rf"{llama.READY} (\S+)\n")):
                causes = [line for line in written(output).splitlines() if "error" in line.lower()]
                raise Unavailable(f"llama.cpp could not serve {file}: {causes[0] if causes else child.returncode}")
            endpoint = ModelSettings(
                base_url=f"{ready[1]}/v1",
                name=name,
                api_key=SecretStr(key),
                concurrency=embedded.slots,
                timeout_seconds=max(600, embedded.slots * embedded.context_tokens / SLOWEST_TOKENS_PER_SECOND),
            )
            yield ModelServer(child, endpoint)


def _checked(file: Path) -> Path:
    try:
        with file.open("rb") as content:
            if content.read(4) != b"GGUF":
                raise BadInput(f"embedded.model: {file} is not a GGUF file")
    except OSError as error:
        raise BadInput(f"embedded.model: {file}: {error.strerror}") from None
    return file


async def _converted(name: str) -> Path:
    async def build(scratch: Path) -> Path:
        log.info("No model endpoint is configured, so Jurat is preparing its own, %s, in %s", name, scratch.parent)
        file = scratch / "model.gguf"
        # In a process of its own, because a thread could not be stopped by Ctrl-C.
        async with run_child(_python("jurat.embedded.download", name, str(file))) as child:
            if code := await child.wait():
                step = "download" if code == os.EX_UNAVAILABLE else "convert"
                raise Unavailable(f"could not {step} {name}: try again, name a GGUF file, or {_OTHERWISE}")
        return file

    return await cached(f"{name.replace('/', '--')}.gguf", build)


def _python(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *arguments]
