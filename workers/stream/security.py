"""TLS and SASL for Kafka, and what to tell a person whose connection fails."""

from typing import Any

from aiokafka import errors
from aiokafka.helpers import create_ssl_context

from schemas.settings.kafka import KafkaSettings


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    """The arguments that every aiokafka client is made with."""
    options: dict[str, Any] = {
        "bootstrap_servers": str(settings.bootstrap).split(","),
        "client_id": "jurat",
        "security_protocol": settings.security_protocol,
    }
    if settings.security_protocol.endswith("SSL"):
        files = {"cafile": settings.ca_file, "certfile": settings.cert_file, "keyfile": settings.key_file}
        options["ssl_context"] = create_ssl_context(**{name: str(path) for name, path in files.items() if path})
    if settings.password:
        options |= {
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.username,
            "sasl_plain_password": settings.password.get_secret_value(),
        }
    return options


def explain(error: BaseException, settings: KafkaSettings) -> str:
    """A Kafka error, with its cure."""
    where = f"Kafka at {settings.bootstrap}"
    if isinstance(error, errors.SaslAuthenticationFailed | errors.UnsupportedSaslMechanismError):
        return f"{where} refused the login of {settings.username}: check kafka.username, password and sasl_mechanism"
    if "Authorization" in type(error).__name__:
        return f"{where} does not allow this user what it needs ({error}): see the ACLs in docs/operations.md"
    if isinstance(
        error, errors.KafkaConnectionError | errors.KafkaTimeoutError | errors.NodeNotReadyError | TimeoutError
    ):
        secured = "" if settings.security_protocol == "PLAINTEXT" else ", ca_file, username and password"
        return (
            f"cannot reach the broker, {where}: check that it is up, and check kafka.bootstrap, "
            f"security_protocol{secured}"
        )
    return f"{where}: {error}"
