"""Settings for a demo: the user's broker and models, with the example's criteria, its own topics and its own folder."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from jurat.example import CONFIG
from schemas.errors import BadInput
from schemas.settings import Settings, load_settings

_MARKER = "made-by-jurat-demo"


@contextmanager
def sandbox(users: Settings, folder: Path) -> Iterator[Settings]:
    """Makes `folder`, with a jurat.toml through which other commands can join the demo, and removes it after."""
    borrowed = {
        "data_dir": folder,
        # Under the user's prefix, so that the ACLs for their topics cover these too.
        "kafka": users.kafka.model_copy(
            update={"prefix": f"{users.kafka.prefix}.demo-{secrets.token_hex(3)}", "partitions": 1}
        ),
        "models": users.models,
        "embedded": users.embedded,
        "console": users.console,
    }
    settings = load_settings(CONFIG).model_copy(update=borrowed)
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{folder}.lock").acquire(blocking=False)
    except Timeout:
        raise BadInput(f"another demo is running in {folder}: stop that one first") from None
    with lock:
        if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
            raise BadInput(f"{folder} holds files that are not a demo's: move them, or choose another data_dir")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        (folder / _MARKER).touch()
        keys: dict[str, Any] = {"kafka": {"password"}, "models": {table: {"api_key"} for table in users.models.tables}}
        tables = settings.model_dump(mode="json", exclude=keys, exclude_unset=True, exclude_none=True)
        (folder / "jurat.toml").write_text(tomli_w.dumps(tables, multiline_strings=True), encoding="utf-8")
        try:
            yield settings
        finally:
            shutil.rmtree(folder, ignore_errors=True)
