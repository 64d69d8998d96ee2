"""[console]: where the pages and the HTTP API are served."""

from schemas.settings.section import Section


class ConsoleSettings(Section):
    host: str = "127.0.0.1"
    port: int = 8400
