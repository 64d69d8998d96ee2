"""Logs go to standard error, as text or JSON, with every configured secret taken out."""

import json
import logging
from datetime import UTC, datetime

from schemas.settings import Settings

_OURS = ("jurat", "workers", "monitoring", "schemas")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool, secrets: list[str]) -> None:
        super().__init__()
        self._as_json, self._secrets = as_json, secrets

    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record)
        for secret in self._secrets:
            message = message.replace(secret, "[secret]")
        moment = datetime.fromtimestamp(record.created, UTC)
        level = record.levelname.lower()
        if self._as_json:
            return json.dumps({"time": moment.isoformat(), "level": level, "logger": record.name, "message": message})
        return f"{moment.astimezone():%H:%M:%S} {'' if level == 'info' else f'{level}: '}{message}"


def configure_logs(settings: Settings) -> None:
    models = [settings.models.for_role(role) for role in ("judge", "generator", "meta_judge", "reflector")]
    secrets = [model.key() for model in (*models, *map(settings.reviser, settings.generators))]
    secrets += [each.get_secret_value() for each in (settings.kafka.password, settings.monitor.webhook_url) if each]
    handler = logging.StreamHandler()
    # A key of a few letters, as local servers take, would blank out ordinary words.
    handler.setFormatter(
        _Formatter(settings.ops.log_format == "json", [each for each in secrets if each and len(each) > 5])
    )
    debug = settings.ops.log_level == "debug"
    # The Kafka clients report every retry as an error. What outlasts the retries, Jurat reports itself.
    logging.basicConfig(handlers=[handler], level=logging.INFO if debug else logging.CRITICAL, force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(settings.ops.log_level.upper())
    # Faust logs the life of its services under the module of our subclasses.
    logging.getLogger("workers.stream.driver").setLevel(logging.NOTSET if debug else logging.CRITICAL)
    logging.getLogger("aiohttp.server").setLevel(logging.ERROR)
