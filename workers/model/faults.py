"""What went wrong in a model call, and so what to do about it."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import Any

import orjson

from schemas.errors import Unavailable


class Kind(StrEnum):
    REJECTED = "rejected"
    """This prompt is too long or was filtered. Asking again cannot help."""
    UNREADABLE = "unreadable"
    CUT_OFF = "cut_off"
    BAD_REQUEST = "bad_request"
    """Refused for a parameter, for this prompt, or for every prompt."""
    SERVER_ERROR = "server_error"
    TIMEOUT = "timeout"
    OUTAGE = "outage"
    RATE_LIMIT = "rate_limit"
    QUOTA = "quota"
    AUTH = "auth"
    NOT_FOUND = "not_found"


LASTING = frozenset({Kind.QUOTA, Kind.AUTH, Kind.NOT_FOUND})
"""Somebody has to act before these pass."""

_ADVICE = {
    Kind.REJECTED: "the model refused this input ({})",
    Kind.UNREADABLE: "the model's reply is unusable: {}",
    Kind.CUT_OFF: "the model's reply was cut off by the token cap ({})",
    Kind.BAD_REQUEST: "the model server refused the request ({})",
    Kind.SERVER_ERROR: "the model server failed ({})",
    Kind.TIMEOUT: "the model call timed out ({}); raise timeout_seconds or lower concurrency",
    Kind.OUTAGE: "the model server is unavailable ({}); check base_url and that the server is up",
    Kind.RATE_LIMIT: "the model server's rate limit was reached ({})",
    Kind.QUOTA: "the model's quota is exhausted ({}); add credit or raise the quota",
    Kind.AUTH: "the API key was refused ({}); check the variable that api_key_env names, or api_key_file",
    Kind.NOT_FOUND: "the model was not found ({}); check name and base_url (usually …/v1), and restart this role",
}


@dataclass(eq=False)
class Fault(Exception):
    """One failed call."""

    kind: Kind
    detail: str
    retry_after: float | None = None

    def __str__(self) -> str:
        return _ADVICE[self.kind].format(self.detail)


class ModelUnavailable(Unavailable):
    """A command that does not wait for ever has stopped waiting for the model."""


# Servers disagree on status codes: Gemini reports a bad key as a 400, Anthropic an empty balance as a 400,
# OpenAI exhausted quota as a 429, and OpenRouter a flagged prompt as a 403.
_QUOTA = re.compile(
    r"insufficient_quota|credit balance|insufficient credits|billing_hard_limit|billing_not_active"
    r"|reached your specified (workspace )?api usage limits|spend_limit_reached|budget_exceeded"
)
_CAP_TOO_LOW = re.compile(r"model output limit was reached|must be greater than `?thinking\.budget_tokens")
_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|invalid[ _]api[ _]key|valid api key")
_NO_MODEL = re.compile(r"model_not_found|not a valid model|invalid model|deploymentnotfound")
_THIS_INPUT = re.compile(
    r"context[ _](length|size|window)|too long|input token count|content[ _](filter|policy|management)"
    r"|invalid_prompt|flagged|moderation|guardrail"
)
_CONTEXT_TOKENS = re.compile(r"maximum context length is (\d+)")
_PROMPT_TOKENS = re.compile(r"(?<!at least )\b(\d+) (?:input tokens|in the messages)")
_LEAST_USEFUL_CAP = 32


def from_response(status: int, body: bytes, headers: Mapping[str, str], key: str | None) -> Fault:
    """Classify an error response, or a 200 whose body holds an error."""
    error = _error_in(body)
    if status == 200:
        code = str(error.get("code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
    # OpenRouter says only "Provider returned error", and passes the provider's own reply on as `raw`.
    raw = error["metadata"].get("raw") if isinstance(error.get("metadata"), dict) else None
    errors = [error, _error_in(raw.encode() if isinstance(raw, str) else orjson.dumps(raw))] if raw else [error]
    parts = (each.get(field) for each in errors for field in ("code", "param", "message", "Message"))
    said = " ".join(str(part) for part in parts if part not in (None, status))
    kind = _kind(status, f"{said} {[each.get('type') for each in errors]}".lower())
    if key:
        said = said.replace(key, "[key]")
    if kind is Kind.AUTH:
        # Servers quote the key that they refuse, whole or in part.
        said = re.sub(r"\S*(sk-|\*\*)\S*|(?=\S*\d)\S{16,}", "[key]", said)
        said = said if key else "no key is set"
    detail = f"HTTP {status}: {' '.join(said.split())[:400]}".removesuffix(": ")
    return Fault(kind, detail, _retry_after(headers, body))


def cap_that_fits(refusal: Fault, cap: int) -> int | None:
    """A lower cap on tokens, if the server says that the prompt and this cap together overflow its context."""
    context = _CONTEXT_TOKENS.search(refusal.detail)
    if not context:
        return None
    if prompt := _PROMPT_TOKENS.search(refusal.detail):
        room = int(context[1]) - int(prompt[1])
    else:
        # Later releases of vLLM stop counting at the first token too many, and say "at least".
        room = cap // 2 if f"requested {cap} output tokens" in refusal.detail else 0
    return room if _LEAST_USEFUL_CAP <= room < cap else None


def _kind(status: int, said: str) -> Kind:
    if status == 402 or (status < 500 and _QUOTA.search(said)):
        return Kind.QUOTA
    if status == 429:
        # One request can be over a limit of tokens a minute all by itself.
        return Kind.REJECTED if "request too large" in said else Kind.RATE_LIMIT
    if status == 400 and _CAP_TOO_LOW.search(said):
        return Kind.CUT_OFF
    if status == 401 or (status < 500 and _BAD_KEY.search(said)):
        return Kind.AUTH
    if status in (404, 405) or 300 <= status < 400 or (status < 500 and _NO_MODEL.search(said)):
        return Kind.NOT_FOUND
    if status == 413 or (status in (400, 403, 422) and _THIS_INPUT.search(said)):
        return Kind.REJECTED
    if status in (403, 407):
        return Kind.AUTH
    if status in (408, 504):
        return Kind.TIMEOUT
    if status == 500:
        return Kind.SERVER_ERROR
    return Kind.BAD_REQUEST if status < 500 and status not in (409, 425) else Kind.OUTAGE


def _error_in(body: bytes) -> dict[str, Any]:
    try:
        found: Any = orjson.loads(body)
    except orjson.JSONDecodeError:
        return {"message": "" if b"<" in body[:200] else body[:400].decode(errors="replace")}
    # Gemini wraps its error in an array, and OpenRouter may put it on the choice.
    for wrapper in ("choices", "error", "detail"):
        if isinstance(found, list) and found:
            found = found[0]
        if isinstance(found, dict) and found.get(wrapper):
            found = found[wrapper]
    return found if isinstance(found, dict) else {"message": found}


def _retry_after(headers: Mapping[str, str], body: bytes) -> float | None:
    """Seconds to wait: OpenAI's header, the standard one in seconds or as a date, or Gemini's field."""
    if re.fullmatch(r"\d+(\.\d+)?", milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(r"\d+(\.\d+)?", standard := headers.get("retry-after", "")):
        return float(standard)
    if delay := re.search(rb'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body):
        return float(delay[1])
    try:
        return max(0.0, parsedate_to_datetime(standard).timestamp() - time.time())
    except ValueError:
        return None
