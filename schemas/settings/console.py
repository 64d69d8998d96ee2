"""[console]: where the pages and the HTTP API are served."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from schemas.settings.section import Section


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class ConsoleSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8400, ge=0, le=65535)
    public_url: str | None = None
    notice: str | None = None

    @field_validator("public_url")
    @classmethod
    def _is_an_origin(cls, value: str | None) -> str | None:
        if not value:
            return None
        parts = urlsplit(value.lower())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
            raise ValueError("must be a scheme and a host with no path, such as https://jurat.example.com")
        # As a browser spells it in an Origin header.
        return f"{parts.scheme}://{parts.netloc}".removesuffix(":443" if parts.scheme == "https" else ":80")

    @property
    def local(self) -> bool:
        """Only programs on this machine can reach the console."""
        return is_loopback(self.host) and not self.public_url

    @property
    def url(self) -> str:
        """The address to give to people."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
