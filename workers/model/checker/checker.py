"""The checker as an event loop sees it.

The model lives in a child process. A thread would not do: loading holds the interpreter's lock for a second at a time,
and a download could not be stopped.
"""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from schemas.errors import BadInput, Unavailable
from schemas.settings.embedded import DEFAULT_CHECKER
from workers.model.checker.errors import REPORTED, CannotCheck
from workers.model.checker.result import Checked

_EXTRA = ("huggingface_hub", "onnxruntime", "py3langid", "safetensors", "sentencex", "tokenizers")


class Checker:
    """Checks one text at a time. The model is downloaded and loaded on first use, and freed by `close`.

    `model` is a Hugging Face classifier or a folder. `languages` are the ISO 639-1 codes of what that model reads.
    """

    def __init__(self, model: str = DEFAULT_CHECKER, threads: int = 1, languages: Sequence[str] = ("en",)) -> None:
        if missing := [name for name in _EXTRA if find_spec(name) is None]:
            raise BadInput(
                f"the checker needs {', '.join(missing)}: install Jurat with its `checker` extra "
                "(add [checker] to what you gave pip, as in pip install '.[checker]'), or choose another judge"
            )
        self.model = model
        self._arguments = (model, str(threads), *languages)
        self._lock = asyncio.Lock()
        self._child: Process | None = None
        self._reply_unread = False

    async def load(self) -> None:
        """Load the model ahead of the first text. Raises BadInput for a wrong setting, or Unavailable."""
        await self._ask(None)

    async def check(self, text: str, context: Any) -> Checked:
        """`context` is any JSON value. Raises CannotCheck where there can be no opinion, or what `load` raises."""
        return Checked(*await self._ask([text, context]))

    async def close(self) -> None:
        """End the child process at once. A check that is under way raises Unavailable."""
        child, self._child = self._child, None
        if child:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()

    async def _ask(self, request: Any) -> Any:
        try:
            question = json.dumps(request, ensure_ascii=False).encode() + b"\n"
        except UnicodeError as error:
            raise CannotCheck("the text or its context is not valid Unicode") from error
        async with self._lock:
            child = await self._running_child()
            assert child.stdin
            assert child.stdout
            if self._reply_unread:  # The previous caller was cancelled.
                await child.stdout.readline()
            child.stdin.write(question)
            self._reply_unread = True
            line = await child.stdout.readline()
            self._reply_unread = False
            if not line.endswith(b"\n"):
                raise Unavailable(f"the checker's process ended with status {await child.wait()}")
        failure, reply = json.loads(line)
        if failure:
            raise REPORTED[failure](reply)
        return reply

    async def _running_child(self) -> Process:
        if self._child is None or self._child.returncode is not None:
            # Its own session keeps Ctrl-C from it. It ends when its input closes, however this process dies.
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "workers.model.checker.child", *self._arguments),
                stdin=PIPE,
                stdout=PIPE,
                start_new_session=True,
            )
            self._reply_unread = False
        return self._child
