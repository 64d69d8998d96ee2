"""[models.*] and [generators.*]: which model plays each role."""

import os
import re
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, SecretStr, field_validator

from schemas import limits
from schemas.errors import BadInput
from schemas.settings.section import Section


class ModelSettings(Section):
    base_url: str | None = None
    name: str | None = Field(None, min_length=1, max_length=limits.NAME_CHARS)
    api: Literal["chat", "decisions", "logprobs"] = "chat"
    api_key_env: str = "OPENAI_API_KEY"
    api_key: SecretStr | None = None
    api_key_file: Path | None = None
    concurrency: int = Field(64, ge=1, le=10_000)
    timeout_seconds: float = Field(60, gt=0)
    temperature: float = Field(0, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1)
    requests_per_minute: float | None = Field(None, gt=0)
    tokens_per_minute: float | None = Field(None, gt=0)
    input_price: float = Field(0, ge=0)
    cached_input_price: float | None = Field(None, ge=0)
    output_price: float = Field(0, ge=0)
    extra_body: dict[str, Any] = {}

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, value: str | None) -> str | None:
        if not value:
            return None
        parts = urlsplit(value)
        bad_port = not re.fullmatch(r"(.*\]|[^:]*)(:\d{1,5})?", parts.netloc.rpartition("@")[2])
        if parts.scheme not in ("http", "https") or not parts.hostname or bad_port or parts.port == 0 or " " in value:
            raise ValueError('must be an http or https URL, such as "http://127.0.0.1:8000/v1"')
        if parts.username or parts.password:
            raise ValueError("must hold no user or password; name the key's variable in api_key_env")
        return value

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, value: str) -> str:
        if value and not value.isidentifier():
            raise ValueError("must be the name of the environment variable that holds the key, not the key itself")
        return value

    def overridden_by(self, other: "ModelSettings") -> Self:
        """These settings with whatever `other` sets. One server's key is never inherited by another server."""
        changes = {name: getattr(other, name) for name in other.model_fields_set}
        if self.base_url and other.base_url and urlsplit(self.base_url)[:2] != urlsplit(other.base_url)[:2]:
            changes = {"api_key_env": "", "api_key": None, "api_key_file": None} | changes
        if changes.keys() & {"api_key_env", "api_key_file"}:
            changes = {"api_key": None, "api_key_file": None} | changes
        return self.model_copy(update=changes)

    def address(self) -> str:
        """The URL without its query, which may hold a secret."""
        return str(self.base_url).partition("?")[0]

    def limits(self) -> tuple[float | None, ...]:
        return self.concurrency, self.requests_per_minute, self.tokens_per_minute

    def key(self) -> str | None:
        """From `api_key`, else `api_key_file` as it is at this moment, else the variable that `api_key_env` names."""
        if self.api_key:
            source, key = "api_key", self.api_key.get_secret_value()
        elif self.api_key_file:
            source, key = str(self.api_key_file), _key_in(self.api_key_file)
        else:
            source, key = self.api_key_env, os.environ.get(self.api_key_env, "")
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise BadInput(f"{source} holds a character that no key has, such as a curly quote or a line break")
        return key or None

    def with_ambient_server(self) -> Self:
        """With no `base_url`: the one in OPENAI_BASE_URL, else OpenAI's if there is a key, else still none."""
        if self.base_url:
            return self
        try:
            url = self._is_http(os.environ.get("OPENAI_BASE_URL"))
        except ValueError as error:
            raise BadInput(f"OPENAI_BASE_URL {error}") from None
        openai = "https://api.openai.com/v1" if self.api_key_file or self.key() else None
        return self.model_copy(update={"base_url": url or openai})


def _key_in(file: Path) -> str:
    try:
        key = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"api_key_file {file}: {error.strerror}") from None
    if not key.strip():
        raise BadInput(f"api_key_file {file} is empty")
    return key


class ModelsSettings(Section):
    """A table for each role, and any others that criteria can name as their judge."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, ModelSettings] = Field(init=False)

    default: ModelSettings = ModelSettings()
    judge: ModelSettings = ModelSettings()
    generator: ModelSettings = ModelSettings()
    meta_judge: ModelSettings = ModelSettings()
    reflector: ModelSettings = ModelSettings()

    @property
    def tables(self) -> list[str]:
        return [name for name, _ in self]

    def table(self, name: str) -> ModelSettings:
        """The table's settings over the default's. With no `base_url`, it runs on the embedded model."""
        # A key that is only in the environment belongs to the environment's server, and no role's own may have it.
        names_a_key = self.default.model_fields_set & {"api_key", "api_key_env", "api_key_file"}
        default = self.default if names_a_key else self.default.with_ambient_server()
        return default.overridden_by(dict(self)[name]).with_ambient_server()
