"""Logs go to standard error, as text or JSON, with every configured secret taken out."""

import json
import logging
from contextlib import suppress
from datetime import UTC, datetime

from schemas.errors import BadInput
from schemas.settings import Settings
from schemas.settings.models import ModelSettings

_OURS = ("jurat", "workers", "monitoring", "schemas")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool, secrets: list[str | None], with_key_files: list[ModelSettings]) -> None:
        super().__init__()
        self._as_json, self._secrets, self._with_key_files = as_json, set(secrets), with_key_files

    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record)
        for model in self._with_key_files:
            # The file may have a new key by now, and a process that calls no model need not have the file.
            with suppress(BadInput):
                self._secrets.add(model.key())
        for secret in self._secrets:
            # A key of a few letters, as local servers take, would blank out ordinary words.
            if secret and len(secret) > 5:
                message = message.replace(secret, "[secret]")
        moment = datetime.fromtimestamp(record.created, UTC)
        level = record.levelname.lower()
        if self._as_json:
            return json.dumps({"time": moment.isoformat(), "level": level, "logger": record.name, "message": message})
        return f"{moment.astimezone():%H:%M:%S} {'' if level == 'info' else f'{level}: '}{message}"


def configure_logs(settings: Settings) -> None:
    models = [settings.models.table(name) for name in settings.models.tables]
    models += map(settings.reviser, settings.generators)
    with_key_files = [model for model in models if model.api_key_file]
    secrets = [model.key() for model in models if not model.api_key_file]
    secrets += [each.get_secret_value() for each in (settings.kafka.password, settings.monitor.webhook_url) if each]
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.ops.log_format == "json", secrets, with_key_files))
    debug = settings.ops.log_level == "debug"
    # The Kafka clients report every retry as an error. What outlasts the retries, Jurat reports itself.
    logging.basicConfig(handlers=[handler], level=logging.INFO if debug else logging.CRITICAL, force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(settings.ops.log_level.upper())
    # Faust logs the life of its services under the module of our subclasses.
    logging.getLogger("workers.stream.driver").setLevel(logging.NOTSET if debug else logging.CRITICAL)
    logging.getLogger("aiohttp.server").setLevel(logging.ERROR)
