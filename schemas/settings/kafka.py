"""[kafka]: where the broker is, how to prove who we are, and how topics are created."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from schemas.settings.section import Section


class KafkaSettings(Section):
    bootstrap: str | None = None
    prefix: str = Field("jurat", pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$")
    partitions: int = Field(12, ge=1, le=1000)
    replication: int | None = Field(None, ge=1)
    retention_days: float = Field(30, gt=0)
    session_timeout_seconds: float = Field(10, ge=1, le=30)
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    @field_validator("security_protocol", "sasl_mechanism", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.upper() if isinstance(value, str) else value

    @field_validator("bootstrap")
    @classmethod
    def _hosts_and_ports(cls, value: str | None) -> str | None:
        if not value:
            return None
        servers = [server.strip() for server in value.split(",")]
        if not all(re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?", server) for server in servers):
            raise ValueError('must be host:port, or several with commas, such as "127.0.0.1:9092"')
        return ",".join(servers)

    @model_validator(mode="after")
    def _protocol_matches_credentials(self) -> Self:
        sasl = self.security_protocol.startswith("SASL")
        if sasl and not (self.username and self.password):
            raise ValueError(f"{self.security_protocol} needs username and password (JURAT_KAFKA__PASSWORD)")
        if not sasl and (self.username or self.password):
            raise ValueError('username and password need security_protocol = "SASL_SSL" or "SASL_PLAINTEXT"')
        if not self.security_protocol.endswith("SSL") and (self.ca_file or self.cert_file or self.key_file):
            raise ValueError('certificate files need security_protocol = "SSL" or "SASL_SSL"')
        return self
